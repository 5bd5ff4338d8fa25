# kubectl apply -k deploy. It is here, and not in kubernetes/, because it may read only files below it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: areamesh

images:
  - {name: areamesh, newName: registry.example/areamesh, newTag: 0.1.0}

configMapGenerator:
  - name: settings
    literals:
      - GATEWAY_DOMAIN=game.example
      - AREAMESH_ALLOWED_ORIGINS=https://game.example
      - AREAMESH_JWT_ISSUER=accounts
      - AREAMESH_JWT_AUDIENCE=world1
      - AREAMESH_WORLD_NAME=world1
      - AREAMESH_NATS_URL=tls://nats-0.nats:4222,tls://nats-1.nats:4222,tls://nats-2.nats:4222
      - AREAMESH_NATS_CA=/etc/areamesh/secrets/ca.pem
      - AREAMESH_NATS_PASSWORD_FILE=/etc/areamesh/secrets/nats
      - AREAMESH_ADMIN_LISTEN=:9090
      - AREAMESH_LOG_FORMAT=json
  - name: nats
    files: [nats/node.conf, nats/users.conf]

secretGenerator:
  - name: nats
    files: [secrets/ca.pem, secrets/nats.pem, secrets/nats-key.pem, secrets/nats-hashes.conf]
  - name: scene-room
    files: [secrets/ca.pem, nats=secrets/nats-scene-room.secret]
  - name: balancer
    files: [secrets/ca.pem, nats=secrets/nats-balancer.secret]
  - name: migration-router
    files: [secrets/ca.pem, nats=secrets/nats-migration-router.secret]
  - name: area-sim
    files: [secrets/ca.pem, nats=secrets/nats-area-sim.secret]
  - name: session
    files: [secrets/ca.pem, nats=secrets/nats-session.secret, jwt=secrets/jwt.secret]
  # Its name stays the same, so that a changed key reaches session's pods and restarts none.
  - name: backend-keys
    files: [keys=secrets/backend.secret]
    options: {disableNameSuffixHash: true}
  - name: gateway
    files: [secrets/ca.pem, nats=secrets/nats-gateway.secret]
  - name: dashboard
    files: [secrets/ca.pem, nats=secrets/nats-monitor.secret, password=secrets/dashboard.secret]

resources:
  - kubernetes/namespace.yaml
  - kubernetes/nats.yaml
  - kubernetes/scene-room.yaml
  - kubernetes/balancer.yaml
  - kubernetes/migration-router.yaml
  - kubernetes/area-sim.yaml
  - kubernetes/session.yaml
  - kubernetes/gateway.yaml
  - kubernetes/dashboard.yaml

patches:
  - path: kubernetes/every-service.yaml
    target: {labelSelector: role}
  - path: kubernetes/admin-port.yaml
    target: {labelSelector: role=service}
