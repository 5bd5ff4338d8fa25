# A patch: the probes and metrics of the six services.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      containers:
        - name: service
          ports:
            - {name: admin, containerPort: 9090}
          # A full disk strikes every pod at once. They stay in their Services, so that players are told why.
          readinessProbe:
            httpGet: {path: "/readyz?exclude=storage", port: admin}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            failureThreshold: 6
