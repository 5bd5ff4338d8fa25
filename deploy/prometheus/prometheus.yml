global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  # Compose's DNS gives an address for each copy of a service, so scaled services are all found.
  - job_name: areamesh
    dns_sd_configs:
      - names: [gateway, session, area-sim, migration-router, balancer, scene-room]
        type: A
        port: 9090
        refresh_interval: 10s
