apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  replicas: 3
  serviceName: nats
  # No node is ready without a majority.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
    spec:
      terminationGracePeriodSeconds: 60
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
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: nats}
      containers:
        - name: nats
          image: nats:2.15.3-alpine
          workingDir: /etc/areamesh
          command: [nats-server, -c, nats/node.conf]
          env:
            - name: NATS_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: NATS_LISTEN, value: "0.0.0.0:4222"}
            - {name: NATS_HTTP, value: "0.0.0.0:8222"}
            - {name: NATS_DATA, value: '"/data"'}
            - {name: NATS_CLUSTER_LISTEN, value: "0.0.0.0:6222"}
            - {name: NATS_CLUSTER_ADVERTISE, value: "$(NATS_NAME).nats:6222"}
            - {name: NATS_ROUTES, value: "[nats://nats-0.nats:6222, nats://nats-1.nats:6222, nats://nats-2.nats:6222]"}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: health, containerPort: 8222}
          # Passes once this node's streams have caught up, so that an update waits for that.
          startupProbe:
            httpGet: {path: /healthz, port: health}
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: health}
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: health}
            failureThreshold: 6
          # Gives up the streams' leadership, and then sends the clients to the other nodes.
          lifecycle:
            preStop:
              exec:
                command: [sh, -c, "nats-server --signal ldm=1 && sleep 35"]
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/areamesh/nats, readOnly: true}
            - {name: secrets, mountPath: /etc/areamesh/secrets, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: nats}
        - name: secrets
          secret: {secretName: nats, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  # The nodes must find each other in order to become ready.
  publishNotReadyAddresses: true
  selector: {app: nats}
  ports:
    - {name: client, port: 4222}
    - {name: route, port: 6222}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: nats}
