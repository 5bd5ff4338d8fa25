# A patch: what the six services and the dashboard have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      # SIGTERM makes a host hand its areas over, and a gateway send its clients elsewhere.
      terminationGracePeriodSeconds: 30
      # Links would put variables such as NATS_PORT among the settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        # Mounted secrets belong to root and to this group.
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: service
          image: areamesh
          envFrom:
            - configMapRef: {name: settings}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/areamesh/secrets, readOnly: true}
