apiVersion: v1
kind: ConfigMap
metadata:
  name: gampo
data:
  # The config.toml at the top of the repository describes every setting.
  config.toml: |
    [kafka]
    bootstrap_servers = "kafka:9092"

    # The keys of the Secret named gampo appear as files in /etc/gampo-secrets.
    # [kafka.tls]
    # ca_file = "/etc/gampo-secrets/ca.pem"
    # [kafka.sasl]
    # mechanism = "SCRAM-SHA-512"
    # username = "gampo"
    # password_file = "/etc/gampo-secrets/kafka-password"

    [logging]
    format = "json"

    [classifiers.spam]
    labels = ["ham", "spam"]
