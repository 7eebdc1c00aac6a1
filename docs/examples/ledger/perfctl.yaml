name: ledger
build:
  command: make -j4
  binary: build/ledger
benchmark:
  run: "{binary} apply-load --ledgers 15 --seed {seed}"
  transactions: 240000
  trace_run: "{binary} apply-load --ledgers 10"
  trace_transactions: 160000
behavior:
  digest: 'Ledger hash: (\w+)'
  verify: make test
protect: [tests/**, src/load.c, src/main.c]
categories:
  Signature verification: ["signatures_*"]
  Fee ordering: ["batch_order_*"]
  Account lookup: ["accounts_find*"]
  Journal: ["journal_*"]
  Payments: ["payments_*"]
  Archive: ["archive_*"]
  Load generation: ["load_*"]
hypotheses:
  patches: patches
  tunings: false  # for a short session; true also tries LTO, PGO and other allocators
