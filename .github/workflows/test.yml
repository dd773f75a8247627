name: Tests against Apache Kafka

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: pyproject.toml
      - name: Install Prometheus, for the tests of the alert rules and the dashboard
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends prometheus
      # The runner has Java 17 and Maven.
      - run: pip install -e ".[test]"
      - run: pytest -n 4 --broker kafka
      # The oldest dependencies have no wheels for later Pythons.
      - if: matrix.python == '3.11'
        run: GAMPO_TEST_BROKER=kafka .ci/lowest

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    env:
      COMPOSE_FILE: deploy/compose/compose.yaml
      GRAFANA_PASSWORD: ${{ github.run_id }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: docker compose up --build --wait
      - run: curl --fail --retry 30 --retry-delay 2 --retry-all-errors http://127.0.0.1:9464/readyz
      - if: failure()
        run: docker compose logs --tail 300
