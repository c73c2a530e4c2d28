version: "2"

run:
  build-tags: [selfcheck, interop, soak]
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell
    - nolintlint
    - revive
    - spancheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (io.Closer).Close, (*os.File).Close, (io.ReadCloser).Close]
    forbidigo:
      forbid:
        - pattern: ^time\.Sleep$
          msg: no sleep is evidence; use a barrier, a gate or an event
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{ allowed-packages: [github.com/onsi/gomega, github.com/onsi/ginkgo/v2] }]
        # Suggestions end in a question mark.
        - name: error-strings
          disabled: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/gomega, github.com/onsi/ginkgo/v2]
      checks: [all, -ST1005]
    depguard:
      # A package may import its own folder, internal, and what is listed. So a verdict
      # never depends on the reference. Tests may import anything.
      rules:
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          allow: [github.com/peerproof/peerproof/internal]
          deny: &module-and-ginkgo
            - { pkg: github.com/peerproof/peerproof, desc: "see the import rules in docs/architecture.md" }
            - { pkg: github.com/onsi, desc: "plain go test users import this package" }
        spec:
          list-mode: lax
          files: ["${base-path}/spec/**", "!$test"]
          allow: [github.com/peerproof/peerproof/internal, github.com/peerproof/peerproof/spec]
          deny: *module-and-ginkgo
        collector:
          list-mode: lax
          files: ["${base-path}/collector/**", "!$test"]
          allow: [github.com/peerproof/peerproof/internal, github.com/peerproof/peerproof/collector]
          deny: *module-and-ginkgo
        reference:
          list-mode: lax
          files: ["${base-path}/reference/**", "!$test"]
          allow: [github.com/peerproof/peerproof/internal, github.com/peerproof/peerproof/reference, github.com/peerproof/peerproof/spec]
          deny: *module-and-ginkgo
        fakes:
          list-mode: lax
          files: ["${base-path}/fakes/**", "!$test"]
          allow:
            - github.com/peerproof/peerproof/internal
            - github.com/peerproof/peerproof/fakes
            - github.com/peerproof/peerproof/spec
            - github.com/peerproof/peerproof/collector
          deny: *module-and-ginkgo
        suites:
          list-mode: lax
          files: ["${base-path}/suites/**", "!$test"]
          deny:
            - { pkg: github.com/peerproof/peerproof/reference, desc: "a verdict must never depend on the reference" }
            - { pkg: github.com/peerproof/peerproof/cmd, desc: "see the import rules in docs/architecture.md" }
  exclusions:
    generated: strict
    rules:
      # A table test is one long literal.
      - path: _test\.go
        linters: [gocognit]
      # The result exists so that a case can be declared with "var _ =".
      - text: "rule - result 0"
        linters: [unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/peerproof/peerproof]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
