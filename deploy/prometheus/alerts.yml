# For one world. docs/telemetry.md describes the metrics.
groups:
  - name: areamesh
    rules:
      - alert: AreameshServiceMissing
        expr: |
          absent(areamesh_ready{service_name="gateway"})
          or absent(areamesh_ready{service_name="session"})
          or absent(areamesh_ready{service_name="area-sim"})
          or absent(areamesh_ready{service_name="migration-router"})
          or absent(areamesh_ready{service_name="balancer"})
          or absent(areamesh_ready{service_name="scene-room"})
          or max by (service_name) (areamesh_ready) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.service_name }} is ready."
      - alert: AreameshTickLoopStuck
        expr: areamesh_healthy == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The tick loop of {{ $labels.service_instance_id }} is stuck."
      - alert: AreameshNATSUnreachable
        expr: areamesh_nats_connected == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service_instance_id }} cannot reach NATS."
      - alert: AreameshStorageLost
        expr: areamesh_storage_alarm == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service_instance_id }} has seen NATS lose the world or acknowledged writes. Read its log before you restart it."
      - alert: AreameshStorageFull
        expr: max(areamesh_storage_state{state=~"low|scarce|full"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "NATS is out of room, so requests and logins are refused. Free its disk or raise its limit; `areamesh world status` says which."
      - alert: AreameshStorageStopped
        expr: max(areamesh_storage_state{state=~"silent|given_up"}) == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "NATS carries messages but stores nothing. `areamesh world status` says whether it must be restarted."
      - alert: AreameshStorageCopyMissing
        expr: min(areamesh_storage_copies_missing) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A NATS node is down, behind or out of room. Losing another may stop the world."
      - alert: AreameshOutdatedProcess
        expr: max(areamesh_world_outdated_processes) > 0
        labels: {severity: critical}
        annotations:
          summary: "A process of an older release runs in the upgraded world. The balancer's log names it."
      - alert: AreameshNATSFlapping
        expr: increase(areamesh_nats_reconnects_total[10m]) > 6
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_instance_id }} keeps losing NATS."
      - alert: AreameshAreaHeldBack
        expr: max(max_over_time(areamesh_world_suspect_areas{state="held_back"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} areas bring hosts down, and are held back. `areamesh world areas` names them."
      - alert: AreameshAreasOffline
        expr: max(areamesh_world_areas{state="offline"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} areas are not running on any host."
      - alert: AreameshShardsOffline
        expr: max(areamesh_world_shards{state="offline"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} shards are not running on any host, so calls to their keyed entities wait. `areamesh shard list` names them."
      - alert: AreameshHookQuarantined
        expr: max(areamesh_world_quarantines) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} hooks of the game have hung, and are not run. `areamesh quarantine list` shows their stacks."
      - alert: AreameshTicksSkipped
        expr: rate(areamesh_events_total{event="ticks_skipped"}[1m]) > 1
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_instance_id }} cannot keep up, and skips ticks."
      - alert: AreameshHostBusy
        expr: sum by (service_instance_id) (areamesh_area_load or areamesh_shard_load) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Ticks take over 80% of the time of {{ $labels.service_instance_id }}; add a host."
      - alert: AreameshOutboxStalled
        expr: rate(areamesh_events_total{event="outbox_stalls"}[1m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service_instance_id }} cannot store the items of outboxes; its log has the cause."
      - alert: AreameshJournalStalled
        expr: rate(areamesh_events_total{event="journal_stalls"}[1m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "JetStream is full or does not acknowledge the journals of {{ $labels.service_instance_id }}."
      - alert: AreameshJournalSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(areamesh_journal_append_seconds_bucket[5m]))) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One journal append in a hundred takes over 100 ms."
      - alert: AreameshMigrationsFailing
        expr: |
          sum(rate(areamesh_migrations_total{outcome=~"aborted|area_offline|unavailable"}[5m]))
          > 0.05 * sum(rate(areamesh_migrations_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of migrations fail for want of an answer."
      - alert: AreameshMigrationsOverdue
        expr: max(areamesh_migrations_overdue) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} migrations cannot be settled."
      - alert: AreameshFreezeLong
        expr: histogram_quantile(0.99, sum by (le) (rate(areamesh_migration_freeze_seconds_bucket[5m]))) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One migration in a hundred freezes its entities for over 250 ms."
      - alert: AreameshLoginsFailing
        expr: |
          sum(rate(areamesh_logins_total{outcome="unavailable"}[5m]))
          > 0.05 * sum(rate(areamesh_logins_total{outcome!="queued"}[5m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of logins find a service unavailable."
      - alert: AreameshWorldNearlyFull
        expr: max(areamesh_sessions) > 0.9 * max(areamesh_world_max_players)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The world holds over 90% of its players."
      - alert: AreameshLoginsWaiting
        expr: max(areamesh_login_queue) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Players wait to get into the world; `areamesh world status` says what sets its room."
      - alert: AreameshGatewayNearlyFull
        expr: areamesh_gateway_clients > 0.9 * areamesh_gateway_max_clients
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_instance_id }} holds over 90% of its clients."
      - alert: AreameshGatewayLosingDatagrams
        expr: |
          sum by (service_instance_id, direction) (rate(areamesh_gateway_datagrams_lost_total[5m]))
          > 0.01 * sum by (service_instance_id, direction) (rate(areamesh_gateway_packets_total{transport="udp"}[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The sockets of {{ $labels.service_instance_id }} lose over 1% of the datagrams going {{ $labels.direction }}."
      - alert: AreameshLoginsShareALimit
        expr: sum by (cause) (rate(areamesh_logins_limited_total{cause=~"unlisted_proxy|no_forwarded_for"}[1m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Players behind a proxy may share one limit of logins. Session's log names the address; check AREAMESH_TRUSTED_PROXIES."
      - alert: AreameshGatewaySlow
        expr: histogram_quantile(0.99, sum by (le, service_instance_id) (rate(areamesh_gateway_poll_seconds_bucket[5m]))) > 0.04
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Rounds of snapshots at {{ $labels.service_instance_id }} take nearly all their time; add a gateway."
      - alert: AreameshJobsFailed
        expr: increase(areamesh_events_total{event="jobs_failed"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A job has used up its attempts on {{ $labels.service_instance_id }}; `areamesh job failures` has the cause."
      - alert: AreameshHooksFailing
        expr: rate(areamesh_events_total{event="hooks_failed"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Game code keeps failing on {{ $labels.service_instance_id }}; its log names the hook."
