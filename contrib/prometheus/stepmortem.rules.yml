# Alert rules for the file that MetricsFile= writes.
groups:
  - name: stepmortem
    rules:
      - alert: StepmortemDrainWithheld
        expr: stepmortem_drain_withheld == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is broken and takes jobs, since MaxDrain is reached"
      - alert: StepmortemSwitchDown
        expr: >
          count by (switch, switch_guid) (stepmortem_port_switch_info
            and on (instance, device, port) stepmortem_port_active == 0) >= 4
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} ports on switch {{ $labels.switch }} are not active"
      - alert: StepmortemBadCable
        # Several nodes may report one cable.
        expr: >
          max by (switch, switch_guid, switch_port, far_switch, far_switch_guid, far_switch_port)
            (stepmortem_cable_bad) == 1
        labels: {severity: warning}
        annotations:
          summary: >
            The cable from {{ $labels.switch }} port {{ $labels.switch_port }}
            to {{ $labels.far_switch }} port {{ $labels.far_switch_port }} is bad
      - alert: StepmortemNodeDrained
        expr: stepmortem_drained == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been drained for 30 minutes"
      - alert: StepmortemHealthCheckStopped
        expr: time() - stepmortem_health_last_run_timestamp_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "The health check has not finished on {{ $labels.instance }} for 15 minutes"
      - alert: StepmortemNotRecording
        # After a Slurm upgrade, Slurm silently skips an optional plugin that no longer loads.
        expr: stepmortem_steps_running > stepmortem_steps_recorded or stepmortem_recorder_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The plugin or the recorder has stopped recording on {{ $labels.instance }}"
