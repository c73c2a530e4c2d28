# tini is an init for containers and never promised this contract. It is here to show
# that the rules can tell what a supervisor does from what it does not.
version: 1
roles:
  supervisor:
    command: [tini, -s, --]
baseline: tini.baseline.yaml
strict: true
