# Prometheus alerts for the output of `ibsmquery metrics`.
# Only the master watches the fabric, so a standby's view of it raises none.
groups:
  - name: ibsm
    rules:
      - alert: IbsmManagerDown
        expr: ibsm_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "ibsmd on {{ $labels.instance }} does not answer"

      - alert: IbsmMetricsStale
        expr: time() - ibsm_snapshot_timestamp_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: "ibsm-metrics.timer on {{ $labels.instance }} has not run for ten minutes"

      - alert: IbsmFabricFault
        expr: >
          ibsm_findings{severity="fault"} > 0
          and on (instance) (ibsm_master == 1 or ibsm_findings{kind="manager"} > 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} faults of kind {{ $labels.kind }}; run `ibsmquery health`"

      - alert: IbsmNoStandby
        expr: ibsm_standby_managers == 0 and on (instance) ibsm_master == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "No manager stands by for the master on {{ $labels.instance }}"

      - alert: IbsmSwitchLinkDown
        expr: >
          (ibsm_port_up == 0) * on (instance, guid, port) group_left (node, peer)
          ibsm_port_info{kind="trunk"} and on (instance) ibsm_master == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The link from {{ $labels.node }}[{{ $labels.port }}] to {{ $labels.peer }} is down"

      - alert: IbsmSymbolErrors
        expr: >
          (increase(ibsm_port_symbol_errors_total[1h]) > 120)
          * on (instance, guid, port) group_left (node, peer) ibsm_port_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}[{{ $labels.port }}] counts symbol errors from {{ $labels.peer }}"

      - alert: IbsmBadReload
        expr: ibsm_findings{kind="bad-config"} > 0
        labels: {severity: warning}
        annotations:
          summary: "ibsmd on {{ $labels.instance }} refused its configuration, and would not restart"

      - alert: IbsmStateNotStored
        expr: ibsm_findings{kind="unstored"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "ibsmd on {{ $labels.instance }} cannot write its state file"

      - alert: IbsmManagersDiffer
        expr: >
          ibsm_findings{kind=~"config-differs|kept-partitions"} > 0
          and on (instance) ibsm_master == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The managers' configurations differ; run `ibsmquery health` on {{ $labels.instance }}"
