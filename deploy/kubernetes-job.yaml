# One run in four shards. See docs/shards.md.
#
# It needs:
# - the image, built from the Dockerfile and pushed where the cluster can pull it;
# - a ReadWriteMany claim `ringers`, with the project's files copied into project/ and a
#   folder runs/ that user 65532 can write to;
# - a Secret `ringers-keys`, with one entry for each variable that the project reads;
# - RUN and START_AT, below.
apiVersion: batch/v1
kind: Job
metadata:
  name: ringers
spec:
  completionMode: Indexed
  # These two and the N of --shard auto/N must be equal.
  completions: 4
  parallelism: 4
  # No retries: exit 1 is a failed gate, and a shard's calls must not be placed twice.
  # Counted per index, and with no maxFailedIndexes, so one shard's failure leaves the others running.
  backoffLimitPerIndex: 0
  podReplacementPolicy: Failed
  template:
    spec:
      restartPolicy: Never
      # --grace, which is 30s, and time to write the reports.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      # Shards on one node would share its cores and its network.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              batch.kubernetes.io/job-name: ringers
      containers:
        - name: ringers
          image: ringers:0.1.0
          args:
            - run
            - -C
            - /project
            - --shard=auto/4
            - --seed=$(SEED)
            - --start-at=$(START_AT)
            - --out=/runs/$(RUN)/shard-$(JOB_COMPLETION_INDEX)
            # The load of all the shards together.
            - --rate=20/s
            - --duration=30s
          env:
            # A new name for each run, since a run folder is never overwritten.
            - name: RUN
              value: first
            - name: SEED
              value: "1"
            # Late enough for every pod to be up, as in 2027-03-15T14:00:00Z.
            - name: START_AT
              value: SET-ME
          envFrom:
            - secretRef:
                name: ringers-keys
          # No CPU limit: throttling would hold back the load.
          resources:
            requests:
              cpu: "1"
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: shared
              subPath: project
              mountPath: /project
              readOnly: true
            - name: shared
              subPath: runs
              mountPath: /runs
      volumes:
        - name: shared
          persistentVolumeClaim:
            claimName: ringers
