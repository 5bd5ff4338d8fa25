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
            - {name: AREAMESH_TLS_CERT, value: "/etc/areamesh/tls/tls.crt"}
            - {name: AREAMESH_TLS_KEY, value: "/etc/areamesh/tls/tls.key"}
          ports:
            - {name: login, containerPort: 27022}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          # Logins go on arriving until the load balancer has heard that the pod is ending.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            - {name: tls, mountPath: /etc/areamesh/tls, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: session, defaultMode: 0440}
        - name: tls
          secret: {secretName: public-tls, defaultMode: 0440}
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
