apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gampo
spec:
  serviceName: gampo
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: gampo
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gampo
    spec:
      # The Service would add variables named GAMPO_*, which is how settings are named.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would open the database to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gampo
      initContainers:
        # numba needs a writable cache, and an empty volume would hide the image's compiled kernels.
        - name: copy-kernels
          image: &image gampo:0.1.0
          command: [cp, -R, /var/cache/gampo/., /cache]
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources: &resources
            requests:
              cpu: 500m
              memory: 512Mi
            limits:
              memory: 1Gi
          volumeMounts:
            - {name: cache, mountPath: /cache}
      containers:
        - name: gampo
          image: *image
          env:
            - {name: GAMPO_CONFIG, value: /etc/gampo/config.toml}
          ports:
            - {name: metrics, containerPort: 9464}
          # Catching up on the lessons can take long, so only readiness waits for it.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          securityContext: *confined
          resources: *resources
          volumeMounts:
            - {name: data, mountPath: /var/lib/gampo}
            - {name: cache, mountPath: /var/cache/gampo}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/gampo, readOnly: true}
            - {name: secrets, mountPath: /etc/gampo-secrets, readOnly: true}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: config
          configMap: {name: gampo}
        - name: secrets
          secret: {secretName: gampo, optional: true, defaultMode: 0440}
  # One database for each pod. SQLite's WAL needs a block volume, not a network file system.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
