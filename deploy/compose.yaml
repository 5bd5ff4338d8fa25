# A whole world on one machine. docs/deploy.md says how to start it.
name: areamesh

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-nats: &nats
  <<: *confined
  image: nats:2.15.3-alpine
  working_dir: /run
  command: [nats-server, -c, nats/node.conf]
  secrets: [ca.pem, nats.pem, nats-key.pem, nats-hashes.conf]
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
    interval: 5s

x-nats-settings: &nats-settings
  NATS_LISTEN: 0.0.0.0:4222
  NATS_HTTP: 127.0.0.1:8222
  NATS_DATA: '"/data"'
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_ROUTES: "[nats://nats-0:6222, nats://nats-1:6222, nats://nats-2:6222]"

x-service: &service
  <<: *confined
  image: ${AREAMESH_IMAGE:-areamesh}
  read_only: true
  # A host hands its areas over before it ends, and needs NATS for that.
  stop_grace_period: 30s
  depends_on: [nats-0, nats-1, nats-2]

x-settings: &settings
  AREAMESH_WORLD_NAME: world1
  AREAMESH_NATS_URL: tls://nats-0:4222,tls://nats-1:4222,tls://nats-2:4222
  AREAMESH_NATS_CA: /run/secrets/ca.pem
  AREAMESH_NATS_PASSWORD_FILE: /run/secrets/nats
  AREAMESH_ADMIN_LISTEN: 0.0.0.0:9090
  AREAMESH_LOG_FORMAT: json

# Session and gateway refuse a public address, unless a proxy adds TLS or plaintext is asked for.
x-players: &players
  AREAMESH_ALLOWED_ORIGINS: ${AREAMESH_ALLOWED_ORIGINS:-}
  AREAMESH_PUBLISH_IP: ${AREAMESH_PUBLISH_IP:-127.0.0.1}
  AREAMESH_PLAINTEXT: ${AREAMESH_PLAINTEXT:-false}

services:
  nats-0:
    <<: *nats
    environment: {<<: *nats-settings, NATS_NAME: nats-0, NATS_CLUSTER_ADVERTISE: "nats-0:6222"}
    volumes: ["./nats:/run/nats:ro", "nats-0:/data"]
  nats-1:
    <<: *nats
    environment: {<<: *nats-settings, NATS_NAME: nats-1, NATS_CLUSTER_ADVERTISE: "nats-1:6222"}
    volumes: ["./nats:/run/nats:ro", "nats-1:/data"]
  nats-2:
    <<: *nats
    environment: {<<: *nats-settings, NATS_NAME: nats-2, NATS_CLUSTER_ADVERTISE: "nats-2:6222"}
    volumes: ["./nats:/run/nats:ro", "nats-2:/data"]

  scene-room:
    <<: *service
    command: [serve, scene-room]
    environment:
      <<: *settings
      AREAMESH_NATS_USER: scene-room
      AREAMESH_REPLICAS: "3"
    secrets: [ca.pem, {source: nats-scene-room, target: nats}]

  balancer:
    <<: *service
    command: [serve, balancer]
    environment:
      <<: *settings
      AREAMESH_NATS_USER: balancer
    secrets: [ca.pem, {source: nats-balancer, target: nats}]

  migration-router:
    <<: *service
    command: [serve, migration-router]
    environment:
      <<: *settings
      AREAMESH_NATS_USER: migration-router
    secrets: [ca.pem, {source: nats-migration-router, target: nats}]

  area-sim:
    <<: *service
    command: [serve, area-sim]
    environment:
      <<: *settings
      AREAMESH_NATS_USER: area-sim
    secrets: [ca.pem, {source: nats-area-sim, target: nats}]
    deploy: {replicas: 2}

  session:
    <<: *service
    command: [serve, session]
    environment:
      <<: [*settings, *players]
      AREAMESH_NATS_USER: session
      AREAMESH_LOGIN_LISTEN: 0.0.0.0:27022
      AREAMESH_JWT_SECRET_FILE: /run/secrets/jwt
      AREAMESH_JWT_ISSUER: ${AREAMESH_JWT_ISSUER:-accounts}
      AREAMESH_JWT_AUDIENCE: world1
      AREAMESH_JWT_NAME_CLAIM: ${AREAMESH_JWT_NAME_CLAIM:-}
      AREAMESH_GUESTS: ${AREAMESH_GUESTS:-false}
      AREAMESH_TRUSTED_PROXIES: ${AREAMESH_TRUSTED_PROXIES:-}
      AREAMESH_BACKEND_LISTEN: 0.0.0.0:27024
      AREAMESH_BACKEND_PUBLISH_IP: ${AREAMESH_BACKEND_PUBLISH_IP:-127.0.0.1}
      AREAMESH_BACKEND_KEY_FILE: /run/secrets/backend
    secrets: [ca.pem, {source: nats-session, target: nats}, jwt, backend]
    ports:
      - ${AREAMESH_PUBLISH_IP:-127.0.0.1}:27022:27022
      - ${AREAMESH_BACKEND_PUBLISH_IP:-127.0.0.1}:27024:27024

  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: [*settings, *players]
      AREAMESH_NATS_USER: gateway
      AREAMESH_GATEWAY_LISTEN: 0.0.0.0:27020
      AREAMESH_GATEWAY_PUBLIC: ${AREAMESH_PUBLIC_HOST:-${AREAMESH_PUBLISH_IP:-127.0.0.1}}:27020
      AREAMESH_WEBSOCKET_URL: ${AREAMESH_WEBSOCKET_URL:-}
    secrets: [ca.pem, {source: nats-gateway, target: nats}]
    ports:
      - ${AREAMESH_PUBLISH_IP:-127.0.0.1}:27020:27020/udp
      - ${AREAMESH_PUBLISH_IP:-127.0.0.1}:27020:27020/tcp

  dashboard:
    <<: *service
    command: [serve, dashboard]
    environment:
      <<: *settings
      AREAMESH_NATS_USER: monitor
      AREAMESH_DASHBOARD_LISTEN: 0.0.0.0:27023
      AREAMESH_PUBLISH_IP: 127.0.0.1
      AREAMESH_DASHBOARD_PASSWORD_FILE: /run/secrets/dashboard
    secrets: [ca.pem, {source: nats-monitor, target: nats}, dashboard]
    ports: ["127.0.0.1:27023:27023"]

  # docker compose run --rm console world status
  console:
    <<: *service
    profiles: [console]
    restart: "no"
    environment: {<<: *settings, AREAMESH_NATS_USER: operator}
    secrets: [ca.pem, {source: nats-operator, target: nats}]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana
    secrets: [grafana]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

volumes: {nats-0: {}, nats-1: {}, nats-2: {}, prometheus: {}, grafana: {}}

secrets:
  ca.pem: {file: secrets/ca.pem}
  nats.pem: {file: secrets/nats.pem}
  nats-key.pem: {file: secrets/nats-key.pem}
  nats-hashes.conf: {file: secrets/nats-hashes.conf}
  nats-scene-room: {file: secrets/nats-scene-room.secret}
  nats-balancer: {file: secrets/nats-balancer.secret}
  nats-migration-router: {file: secrets/nats-migration-router.secret}
  nats-area-sim: {file: secrets/nats-area-sim.secret}
  nats-session: {file: secrets/nats-session.secret}
  nats-gateway: {file: secrets/nats-gateway.secret}
  nats-monitor: {file: secrets/nats-monitor.secret}
  nats-operator: {file: secrets/nats-operator.secret}
  jwt: {file: secrets/jwt.secret}
  backend: {file: secrets/backend.secret}
  dashboard: {file: secrets/dashboard.secret}
  grafana: {file: secrets/grafana.secret}
