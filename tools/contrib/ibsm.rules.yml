# Prometheus alerts for the output of `ibsmquery metrics`; see docs/monitoring.md.
#
# "critical" is worth waking someone for, "warning" can wait for the working day, and "info" is for
# a dashboard. Only the master watches the fabric, so a standby's view of it raises no alert, and
# neither does a drained cable or switch. Give the managers of each fabric a job of their own.
groups:
  - name: ibsm
    rules:
      # Which cables may raise an alert: one series for each end, with the cable's labels.
      - record: ibsm:watched_port
        expr: >
          ibsm_port_info
          and on (instance) ibsm_master == 1
          unless on (instance, guid, port) ibsm_port_drained == 1

      - alert: IbsmNoMaster
        expr: >
          (group by (job) (last_over_time(ibsm_up[1d])) unless on (job) ibsm_master == 1)
          or on () absent(ibsm_master == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No ibsmd that Prometheus scrapes is master"

      - alert: IbsmManagerConflict
        expr: ibsm_findings{kind="manager"} > 0 and on (instance) ibsm_master == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A manager is at odds with the master; run `ibsmquery health` on {{ $labels.instance }}"

      - alert: IbsmSwitchGone
        expr: >
          ibsm_switch_up == 0
          and on (instance) ibsm_master == 1
          unless on (instance, guid) ibsm_switch_drained == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Switch {{ $labels.node }} ({{ $labels.guid }}) is gone"

      - alert: IbsmIsolationBroken
        expr: ibsm_findings{kind=~"leak|two-tenants"} > 0 and on (instance) ibsm_master == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Tenants are not kept apart; run `ibsmquery isolation` on {{ $labels.instance }}"

      # If it was the last manager, IbsmNoMaster does the waking.
      - alert: IbsmManagerDown
        expr: ibsm_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "ibsmd on {{ $labels.instance }} does not answer"

      - alert: IbsmMetricsStale
        expr: time() - ibsm_snapshot_timestamp_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: "ibsm-metrics.timer on {{ $labels.instance }} has not run for ten minutes"

      # The kinds that are left out have alerts of their own.
      - alert: IbsmFabricFault
        expr: >
          (ibsm_findings{severity="fault",
          kind!~"manager|leak|two-tenants|bad-config|unstored|gone-switch|lost-cable|gone-host|errors"}
          - ibsm_drained_findings > 0 and on (instance) ibsm_master == 1)
          or (ibsm_findings{kind="manager"} > 0 and on (instance) ibsm_master == 0)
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

      # A switch that is gone has one alert, and not one for each of its cables.
      - alert: IbsmSwitchLinkDown
        expr: >
          group by (job, instance, cable, ends)
          (ibsm:watched_port{kind="trunk"} and on (instance, guid, port) ibsm_port_up == 0)
          unless on (instance, cable) (ibsm_port_info and on (instance, guid) ibsm_switch_up == 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The link from {{ $labels.ends }} is down"

      # A host that is switched off may count errors as its link dies, so the link must be up.
      - alert: IbsmSymbolErrors
        expr: >
          max by (job, instance, cable, ends) (
          (increase(ibsm_port_symbol_errors_total[1h]) > 120 and ibsm_port_up == 1)
          * on (instance, guid, port) group_left (cable, ends) ibsm:watched_port)
        labels: {severity: warning}
        annotations:
          summary: "The cable from {{ $labels.ends }} counts symbol errors"

      - alert: IbsmCableErrors
        expr: >
          max by (job, instance, cable, ends) (
          ((increase(ibsm_port_receive_errors_total[1h]) > 10
          or increase(ibsm_port_link_recoveries_total[1h]) > 10
          or increase(ibsm_port_link_integrity_errors_total[1h]) > 10
          or increase(ibsm_port_buffer_overruns_total[1h]) > 10) and ibsm_port_up == 1)
          * on (instance, guid, port) group_left (cable, ends) ibsm:watched_port)
          unless on (instance, cable) ALERTS{alertname="IbsmSymbolErrors"}
        labels: {severity: warning}
        annotations:
          summary: "The cable from {{ $labels.ends }} spoils packets or keeps retraining"

      # This lasts until a reload succeeds.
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

      # The fabric cannot tell a host that is switched off from one whose cable has failed.
      - alert: IbsmHostLinksDown
        expr: >
          count by (job, instance) (
          ibsm:watched_port{kind="edge"}
          and on (instance, guid, port) ibsm_port_up == 0
          and on (instance, guid) ibsm_switch_up == 1)
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Links to hosts that are down: {{ $value }}; run `ibsmquery health`"
