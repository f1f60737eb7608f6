# For "promtool test rules".
rule_files: [../../../contrib/prometheus/stepmortem.rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'stepmortem_steps_running{instance="well"}', values: 2x30}
      - {series: 'stepmortem_steps_recorded{instance="well"}', values: 2x30}
      - {series: 'stepmortem_recorder_up{instance="well"}', values: 1x30}
      - {series: 'stepmortem_steps_running{instance="no-plugin"}', values: 2x30}
      - {series: 'stepmortem_steps_recorded{instance="no-plugin"}', values: 0x30}
      - {series: 'stepmortem_recorder_up{instance="no-recorder"}', values: 0x30}
      - {series: 'stepmortem_drain_withheld{instance="well"}', values: 0x30}
      - {series: 'stepmortem_drain_withheld{instance="broken"}', values: 1x30}
      - {series: 'stepmortem_port_active{instance="n1",device="a",port="1"}', values: 0x30}
      - {series: 'stepmortem_port_active{instance="n1",device="b",port="1"}', values: 0x30}
      - {series: 'stepmortem_port_active{instance="n2",device="a",port="1"}', values: 0x30}
      - {series: 'stepmortem_port_active{instance="n2",device="b",port="1"}', values: 1x10 0x20}
      - {series: 'stepmortem_port_switch_info{instance="n1",device="a",port="1",switch="s"}', values: 1x30}
      - {series: 'stepmortem_port_switch_info{instance="n1",device="b",port="1",switch="s"}', values: 1x30}
      - {series: 'stepmortem_port_switch_info{instance="n2",device="a",port="1",switch="s"}', values: 1x30}
      - {series: 'stepmortem_port_switch_info{instance="n2",device="b",port="1",switch="s"}', values: 1x30}
      - {series: 'stepmortem_cable_bad{instance="n1",switch="leaf",switch_port="3"}', values: _x10 1x20}
      - {series: 'stepmortem_cable_bad{instance="n2",switch="leaf",switch_port="3"}', values: _x10 1x20}
    promql_expr_test:
      - expr: count by (alertname, instance, switch) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="StepmortemDrainWithheld",instance="broken"}', value: 1}
      - expr: count by (alertname, instance, switch) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="StepmortemDrainWithheld",instance="broken"}', value: 1}
          - {labels: '{alertname="StepmortemBadCable",switch="leaf"}', value: 1}
          - {labels: '{alertname="StepmortemSwitchDown",switch="s"}', value: 1}
          - {labels: '{alertname="StepmortemNotRecording",instance="no-plugin"}', value: 1}
          - {labels: '{alertname="StepmortemNotRecording",instance="no-recorder"}', value: 1}
