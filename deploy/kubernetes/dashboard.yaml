# kubectl -n areamesh port-forward deployment/dashboard 27023
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
  labels: {role: dashboard}
spec:
  replicas: 1
  selector:
    matchLabels: {app: dashboard}
  template:
    metadata:
      labels: {app: dashboard}
    spec:
      containers:
        - name: service
          args: [serve, dashboard]
          env:
            - {name: AREAMESH_NATS_USER, value: monitor}
            - {name: AREAMESH_DASHBOARD_LISTEN, value: ":27023"}
            # No Service leads here, and a port-forward is encrypted. Give it a certificate before you add one.
            - {name: AREAMESH_PLAINTEXT, value: "true"}
            - {name: AREAMESH_DASHBOARD_PASSWORD_FILE, value: "/etc/areamesh/secrets/password"}
          ports:
            - {name: dashboard, containerPort: 27023}
          readinessProbe:
            httpGet: {path: /healthz, port: dashboard}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
      volumes:
        - name: secrets
          secret: {secretName: dashboard, defaultMode: 0440}
