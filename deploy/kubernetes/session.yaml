apiVersion: apps/v1
kind: Deployment
metadata:
  name: session
  labels: {role: service}
spec:
  replicas: 2
  selector:
    matchLabels: {app: session}
  template:
    metadata:
      labels: {app: session}
    spec:
      containers:
        - name: service
          args: [serve, session]
          env:
            - {name: AREAMESH_NATS_USER, value: session}
            - {name: AREAMESH_LOGIN_LISTEN, value: ":27022"}
            - {name: AREAMESH_JWT_SECRET_FILE, value: "/etc/areamesh/secrets/jwt"}
            - {name: AREAMESH_BACKEND_LISTEN, value: ":27024"}
            - {name: AREAMESH_BACKEND_KEY_FILE, value: "/etc/areamesh/backend/keys"}
            - {name: AREAMESH_TLS_CERT, value: "/etc/areamesh/tls/tls.crt"}
            - {name: AREAMESH_TLS_KEY, value: "/etc/areamesh/tls/tls.key"}
          ports:
            - {name: login, containerPort: 27022}
            - {name: backend, containerPort: 27024}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          # Logins go on arriving until the load balancer has heard that the pod is ending.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            - {name: tls, mountPath: /etc/areamesh/tls, readOnly: true}
            - {name: backend-keys, mountPath: /etc/areamesh/backend, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: session, defaultMode: 0440}
        - name: tls
          secret: {secretName: public-tls, defaultMode: 0440}
        - name: backend-keys
          secret: {secretName: backend-keys, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: session
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: session}
---
apiVersion: v1
kind: Service
metadata:
  name: login
spec:
  type: LoadBalancer
  # Logins are limited by the player's address, which this keeps.
  externalTrafficPolicy: Local
  selector: {app: session}
  ports:
    - {name: login, port: 443, targetPort: login}
---
# For the game's backend, and reached only from within the cluster.
apiVersion: v1
kind: Service
metadata:
  name: backend
spec:
  selector: {app: session}
  ports:
    - {name: backend, port: 443, targetPort: backend}
