openapi: 3.0.3
info:
  title: clouddriver
  version: "1"
  description: |
    Spinnaker's Clouddriver API for Kubernetes, and this service's own routes under /v1.

    The caller is whoever the header X-SPINNAKER-USER names. A trailing slash is ignored.
    An object is named as "kind name" in one path segment: deployment%20web.
paths:
  /health:
    get:
      summary: Whether the process is up. It depends on no cluster and no database
      responses:
        "200": {$ref: "#/components/responses/Up"}
  /ready:
    get:
      summary: Whether the database answers
      responses:
        "200": {$ref: "#/components/responses/Up"}
        default: {$ref: "#/components/responses/Error"}
  /version:
    get:
      summary: This build
      responses:
        "200":
          description: The build.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [version, commit, schemaVersion]
                properties:
                  version: {type: string, description: 'The release tag, or "untagged".'}
                  commit: {type: string}
                  schemaVersion: {type: integer}
  /metrics:
    get:
      summary: Prometheus metrics
      responses:
        "200": {description: The metrics., content: {text/plain: {}}}
  /openapi.yaml:
    get:
      summary: This description
      responses:
        "200": {description: The description., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}

  /kubernetes/ops:
    post: &submit
      summary: Start a task
      description: What is wrong on its face, or not allowed, is a 400. What needs the cluster to tell is a failed task.
      parameters: [{$ref: "#/components/parameters/clientRequestId"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Operations"}}}
      responses: &taskRef
        "200": {$ref: "#/components/responses/TaskRef"}
        default: {$ref: "#/components/responses/Error"}
  /ops:
    post: *submit
  /kubernetes/ops/{name}:
    post:
      summary: Start a task for one operation, given bare
      parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/clientRequestId"}]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses: *taskRef
  /task/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: A task, as Orca polls it. Waits up to 2 s for it to end
      parameters: [{$ref: "#/components/parameters/wait"}]
      responses:
        "200":
          description: The task.
          content: {application/json: {schema: {$ref: "#/components/schemas/SpinnakerTask"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Orca's "{id}:resume". Tasks resume by themselves, so this runs nothing
      responses: *taskRef
  /kubernetes/task/{id}:
    patch:
      summary: Part of Orca's recovery. Tasks resume by themselves, so this runs nothing
      parameters: [{$ref: "#/components/parameters/id"}]
      responses: *taskRef
  /kubernetes/task/{id}/restart:
    post:
      summary: Part of Orca's recovery. Tasks resume by themselves, so this runs nothing
      parameters: [{$ref: "#/components/parameters/id"}]
      responses: *taskRef
  /kubernetes/task/{id}/owner:
    get:
      summary: The host name of the replica that last held a task
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The owner.
          content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
  /features/stages:
    get:
      summary: The operations that this service knows
      responses:
        "200":
          description: The operations.
          content:
            application/json:
              schema:
                type: array
                items: {type: object, required: [name, enabled], properties: {name: {type: string}, enabled: {type: boolean}}}
        default: {$ref: "#/components/responses/Error"}
  /cache/{provider}/{type}:
    parameters:
      - {name: provider, in: path, required: true, schema: {type: string}}
      - {name: type, in: path, required: true, schema: {type: string}}
    get:
      summary: Pending cache refreshes, of which there are none
      responses:
        "200": {$ref: "#/components/responses/Strings"}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Force a cache refresh, which is never needed
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object, required: [cachedIdentifiersByType]}}}
        default: {$ref: "#/components/responses/Error"}

  /manifests/{account}/{location}/{name}:
    get:
      summary: A live object and whether it is stable
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/location"
        - $ref: "#/components/parameters/name"
        - &includeEvents {name: includeEvents, in: query, schema: {type: boolean, default: true}}
        - &includeWarnings {name: includeWarnings, in: query, description: Fill warnings with what is wrong with an unstable object's pods., schema: {type: boolean, default: false}}
      responses: &manifest
        "200":
          description: The object. A Secret's values are left out.
          content: {application/json: {schema: {$ref: "#/components/schemas/Manifest"}}}
        default: {$ref: "#/components/responses/Error"}
  /manifests/{account}/{name}:
    get:
      summary: The same, with no namespace
      parameters: [{$ref: "#/components/parameters/account"}, {$ref: "#/components/parameters/name"}, *includeEvents, *includeWarnings]
      responses: *manifest
  /manifests/{account}/{location}/{kind}/cluster/{application}/{cluster}:
    parameters: &cluster
      - $ref: "#/components/parameters/account"
      - $ref: "#/components/parameters/location"
      - {name: kind, in: path, required: true, schema: {type: string}}
      - $ref: "#/components/parameters/application"
      - {name: cluster, in: path, required: true, schema: {type: string}}
    get:
      summary: The objects of a Spinnaker cluster, oldest first
      responses:
        "200":
          description: The objects.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Object"}}}}
        default: {$ref: "#/components/responses/Error"}
  /manifests/{account}/{location}/{kind}/cluster/{application}/{cluster}/dynamic/{criteria}:
    parameters: *cluster
    get:
      summary: A dynamic target
      parameters:
        - {name: criteria, in: path, required: true, schema: {type: string, enum: [oldest, newest, second_newest, largest, smallest]}}
      responses:
        "200":
          description: The object.
          content: {application/json: {schema: {$ref: "#/components/schemas/Object"}}}
        default: {$ref: "#/components/responses/Error"}

  /applications/{application}/jobs/{account}/{location}/{name}:
    parameters: &job
      - $ref: "#/components/parameters/application"
      - $ref: "#/components/parameters/account"
      - $ref: "#/components/parameters/location"
      - $ref: "#/components/parameters/name"
    get:
      summary: A Job's status
      responses:
        "200":
          description: The status.
          content: {application/json: {schema: {$ref: "#/components/schemas/JobStatus"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a Job and its pods
      responses: *taskRef
  /applications/{application}/jobs/{account}/{location}/{name}/{container}:
    parameters: *job
    get: &properties
      summary: The properties that a container logged
      parameters: [{name: container, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: "The properties, or none.", content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/kubernetes/pods/{account}/{location}/{pod}/{container}:
    parameters:
      - $ref: "#/components/parameters/application"
      - $ref: "#/components/parameters/account"
      - $ref: "#/components/parameters/location"
      - {name: pod, in: path, required: true, schema: {type: string}}
    get: *properties
  /instances/{account}/{location}/{name}/console:
    get:
      summary: The log of each of a pod's containers
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/location"
        - $ref: "#/components/parameters/name"
        - {name: provider, in: query, schema: {type: string}}
      responses:
        "200":
          description: The logs.
          content:
            application/json:
              schema:
                type: object
                required: [output]
                properties:
                  output:
                    type: array
                    items: {type: object, required: [name, output], properties: {name: {type: string}, output: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /credentials:
    get:
      summary: Every account. It is not filtered, because Fiat builds its permissions from it
      parameters: [{name: expand, in: query, schema: {type: boolean, default: false}}]
      responses:
        "200":
          description: The accounts.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Credentials"}}}}
        default: {$ref: "#/components/responses/Error"}
  /credentials/{account}:
    get:
      summary: One account, expanded
      parameters: [{$ref: "#/components/parameters/account"}]
      responses: &credentials
        "200":
          description: The account.
          content: {application/json: {schema: {$ref: "#/components/schemas/Credentials"}}}
        default: {$ref: "#/components/responses/Error"}
  /credentials/{account}/authorized:
    get:
      summary: One account, if the caller may write to it
      parameters: [{$ref: "#/components/parameters/account"}]
      responses: *credentials

  /artifacts/fetch:
    put:
      summary: An artifact's content
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SpinnakerArtifact"}}}
      responses:
        "200": {description: The content., content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Error"}
  /artifacts/credentials:
    get:
      summary: The artifact accounts
      responses:
        "200":
          description: The accounts.
          content:
            application/json:
              schema:
                type: array
                items: {type: object, required: [name, types], properties: {name: {type: string}, types: {$ref: "#/components/schemas/Strings"}}}
        default: {$ref: "#/components/responses/Error"}
  /artifacts/account/{name}/names:
    get:
      summary: The charts or templates of an artifact account
      parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/typeFilter"}]
      responses: &strings
        "200": {$ref: "#/components/responses/Strings"}
        default: {$ref: "#/components/responses/Error"}
  /artifacts/account/{name}/versions:
    get:
      summary: The versions of a chart
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/typeFilter"
        - {name: artifactName, in: query, schema: {type: string}}
      responses: *strings

  /v1/artifacts:
    get:
      summary: The versions in the artifact store
      parameters:
        - $ref: "#/components/parameters/accountFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/typeFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - {name: name, in: query, schema: {type: string}}
        - {name: deleted, in: query, description: Include deleted versions., schema: {type: boolean, default: false}}
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/pageToken"
      responses: &artifacts
        "200":
          description: The versions.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Artifact"}}
                  nextPageToken: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/accounts/{account}/artifacts/{name}:
    get:
      summary: All of one artifact's versions, checked against the cluster, each with its users
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/typeFilter"
      responses: *artifacts
  /v1/tasks:
    get:
      summary: Tasks, newest first
      parameters:
        - $ref: "#/components/parameters/accountFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - {name: state, in: query, schema: {$ref: "#/components/schemas/TaskState"}}
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/pageToken"
      responses:
        "200":
          description: The tasks.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Task"}}
                  nextPageToken: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/tasks/{id}:
    get:
      summary: One task, with each object's outcome and each binding's rule
      parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/wait"}]
      responses:
        "200":
          description: The task.
          content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}
        default: {$ref: "#/components/responses/Error"}

components:
  parameters:
    account: {name: account, in: path, required: true, schema: {type: string}}
    application: {name: application, in: path, required: true, schema: {type: string}}
    location: {name: location, in: path, required: true, description: 'A namespace, or "_" for none.', schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    accountFilter: {name: account, in: query, schema: {type: string}}
    applicationFilter: {name: application, in: query, schema: {type: string}}
    namespaceFilter: {name: namespace, in: query, schema: {type: string}}
    typeFilter: {name: type, in: query, description: An artifact type., schema: {type: string}}
    pageSize: {name: pageSize, in: query, description: At most 1000 are sent., schema: {type: integer, minimum: 1, default: 100}}
    pageToken: {name: pageToken, in: query, description: The previous page's nextPageToken., schema: {type: string}}
    wait: {name: wait, in: query, description: "How long to wait for the task to end, such as 30s. At most 100s.", schema: {type: string}}
    clientRequestId:
      name: clientRequestId
      in: query
      description: A request with an id that is already known gets that id's task, and runs nothing.
      schema: {type: string, maxLength: 255}
  responses:
    Error:
      description: An error. A 503 may succeed later, and has Retry-After.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Up:
      description: Up.
      content: {application/json: {schema: {type: object, required: [status], properties: {status: {type: string, enum: [UP]}}}}}
    Strings:
      description: The names.
      content: {application/json: {schema: {$ref: "#/components/schemas/Strings"}}}
    TaskRef:
      description: The task.
      content:
        application/json:
          schema: {type: object, required: [id, resourceUri], properties: {id: {type: string}, resourceUri: {type: string}}}
  schemas:
    Strings: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    Error:
      type: object
      additionalProperties: false
      required: [timestamp, status, error, message, errors]
      properties:
        timestamp: {type: integer, format: int64}
        status: {type: integer}
        error: {type: string}
        message: {type: string}
        errors: {$ref: "#/components/schemas/Strings"}
    Object:
      type: object
      required: [kind, namespace, name]
      properties: {kind: {type: string}, namespace: {type: string}, name: {type: string}}

    Operations:
      description: |
        Each entry has one key, and all name one account. Unknown fields are ignored, null is absence, and a
        number or boolean may be given as text.
      type: array
      minItems: 1
      items:
        type: object
        minProperties: 1
        maxProperties: 1
        properties:
          deployManifest:
            allOf:
              - $ref: "#/components/schemas/InAccount"
              - $ref: "#/components/schemas/Offer"
              - properties:
                  manifests: {type: array, nullable: true, items: {type: object, nullable: true}}
                  moniker: {type: object, nullable: true, description: "app, and optionally cluster, stack, detail and sequence."}
                  namespaceOverride: {$ref: "#/components/schemas/Scalar"}
                  versioned: {$ref: "#/components/schemas/Scalar"}
                  services: {type: array, nullable: true, items: {type: string, nullable: true, example: service web}}
                  enableTraffic: {$ref: "#/components/schemas/Scalar"}
                  labelSelectors: {$ref: "#/components/schemas/LabelSelectors"}
                  allowNothingSelected: {$ref: "#/components/schemas/Scalar"}
                  skipSpecTemplateLabels: {$ref: "#/components/schemas/Scalar"}
          runJob:
            allOf:
              - $ref: "#/components/schemas/InAccount"
              - $ref: "#/components/schemas/Offer"
              - required: [manifest]
                properties:
                  manifest: {type: object}
                  application: {$ref: "#/components/schemas/Scalar"}
                  namespace: {$ref: "#/components/schemas/Scalar"}
          cleanupArtifacts:
            allOf:
              - $ref: "#/components/schemas/InAccount"
              - properties:
                  manifests: {type: array, nullable: true, description: Those of a deploy's result., items: {type: object, nullable: true}}
          deleteManifest:
            allOf:
              - $ref: "#/components/schemas/Target"
              - properties:
                  kinds: {type: array, nullable: true, description: "With labelSelectors, in place of manifestName.", items: {type: string, nullable: true}}
                  labelSelectors: {$ref: "#/components/schemas/LabelSelectors"}
                  options: {type: object, nullable: true, description: "cascading, orphanDependents and gracePeriodSeconds."}
          patchManifest:
            allOf:
              - $ref: "#/components/schemas/Target"
              - $ref: "#/components/schemas/Offer"
              - required: [patchBody]
                properties:
                  patchBody: {description: "An object, or for the json strategy a list of steps."}
                  allArtifacts: {$ref: "#/components/schemas/SpinnakerArtifacts"}
                  options: {type: object, nullable: true, description: "mergeStrategy (strategic, merge or json) and record."}
          scaleManifest:
            allOf:
              - $ref: "#/components/schemas/Target"
              - {required: [replicas], properties: {replicas: {$ref: "#/components/schemas/Scalar"}}}
          resizeServerGroup:
            allOf:
              - $ref: "#/components/schemas/InAccount"
              - required: [serverGroupName, capacity]
                properties: {serverGroupName: {type: string}, region: {type: string}, capacity: {type: object, required: [desired]}}
          undoRolloutManifest:
            allOf:
              - $ref: "#/components/schemas/Target"
              - properties: {numRevisionsBack: {$ref: "#/components/schemas/Scalar"}, revision: {$ref: "#/components/schemas/Scalar"}}
          pauseRolloutManifest: {$ref: "#/components/schemas/Target"}
          resumeRolloutManifest: {$ref: "#/components/schemas/Target"}
          rollingRestartManifest: {$ref: "#/components/schemas/Target"}
          enableManifest: &traffic
            allOf:
              - $ref: "#/components/schemas/Target"
              - properties: {loadBalancers: {type: array, nullable: true, items: {type: string, nullable: true, example: service web}}}
          disableManifest: *traffic
          destroyJob: {$ref: "#/components/schemas/InAccount"}
    Scalar: {nullable: true, anyOf: [{type: string}, {type: number}, {type: boolean}]}
    InAccount:
      type: object
      properties:
        account: {$ref: "#/components/schemas/Scalar"}
        credentials: {type: string, nullable: true, description: "The account, when that is empty."}
    Target:
      allOf:
        - $ref: "#/components/schemas/InAccount"
        - properties:
            manifestName: {type: string, nullable: true, example: deployment web}
            location: {$ref: "#/components/schemas/Scalar"}
    Offer:
      type: object
      properties:
        requiredArtifacts: {$ref: "#/components/schemas/SpinnakerArtifacts"}
        optionalArtifacts: {$ref: "#/components/schemas/SpinnakerArtifacts"}
        enableArtifactBinding: {$ref: "#/components/schemas/Scalar"}
    LabelSelectors:
      type: object
      nullable: true
      properties:
        selectors:
          type: array
          nullable: true
          items:
            type: object
            nullable: true
            properties:
              kind: {type: string, enum: [ANY, EQUALS, NOT_EQUALS, CONTAINS, NOT_CONTAINS, EXISTS, NOT_EXISTS]}
              key: {$ref: "#/components/schemas/Scalar"}
              values: {type: array, nullable: true, items: {$ref: "#/components/schemas/Scalar"}}
    SpinnakerArtifacts: {type: array, nullable: true, items: {$ref: "#/components/schemas/SpinnakerArtifact"}}
    SpinnakerArtifact:
      type: object
      nullable: true
      properties:
        type: {type: string, nullable: true, example: kubernetes/configMap}
        name: {$ref: "#/components/schemas/Scalar"}
        version: {$ref: "#/components/schemas/Scalar"}
        location: {$ref: "#/components/schemas/Scalar"}
        reference: {$ref: "#/components/schemas/Scalar"}
        artifactAccount: {$ref: "#/components/schemas/Scalar"}
        metadata: {type: object, nullable: true, description: Its "account" says which cluster has a Kubernetes object.}

    SpinnakerTask:
      type: object
      additionalProperties: false
      required: [id, status, history, resultObjects]
      properties:
        id: {type: string}
        requestId: {type: string}
        ownerId: {type: string}
        startTimeMs: {type: integer, format: int64}
        status:
          type: object
          required: [completed, failed, retryable]
          properties: {completed: {type: boolean}, failed: {type: boolean}, retryable: {type: boolean, enum: [false]}}
        history:
          type: array
          items: {type: object, required: [phase, status], properties: {phase: {type: string}, status: {type: string}}}
        resultObjects:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              manifests: {type: array, items: {type: object}}
              manifestNamesByNamespace: &names {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}
              deployedNamesByLocation: *names
              createdArtifacts: &results {type: array, items: {$ref: "#/components/schemas/SpinnakerArtifact"}}
              boundArtifacts: *results
              type: {type: string, enum: [EXCEPTION]}
              message: {type: string}
    Manifest:
      type: object
      additionalProperties: false
      required: [account, location, name, moniker, manifest, status, artifacts, events, warnings, metrics]
      properties:
        account: {type: string}
        location: {type: string}
        name: {type: string}
        moniker: {$ref: "#/components/schemas/Moniker"}
        manifest: {type: object}
        status:
          type: object
          required: [stable, paused, available, failed]
          additionalProperties: {type: object, required: [state], properties: {state: {type: boolean}, message: {type: string}}}
        artifacts: {type: array, items: {$ref: "#/components/schemas/SpinnakerArtifact"}}
        events: {type: array, items: {type: object}}
        warnings: {$ref: "#/components/schemas/Strings"}
        metrics: {type: array, items: {type: object}}
    Moniker:
      type: object
      properties: {app: {type: string}, cluster: {type: string}, stack: {type: string}, detail: {type: string}, sequence: {type: integer}}
    JobStatus:
      type: object
      additionalProperties: false
      required: [name, account, location, provider, createdTime, jobState, completionDetails, pods]
      properties:
        name: {type: string}
        account: {type: string}
        location: {type: string}
        provider: {type: string}
        createdTime: {type: integer, format: int64}
        jobState: {type: string, enum: [Running, Succeeded, Failed]}
        reason: {type: string}
        message: {type: string}
        failureDetails: {type: string}
        completionDetails: {type: object, additionalProperties: {type: string}}
        mostRecentPodName: {type: string}
        pods:
          type: array
          items: {type: object, required: [name, status], properties: {name: {type: string}, status: {type: object}}}
    Credentials:
      type: object
      required: [name, type, cloudProvider, environment, accountType, requiredGroupMembership]
      properties:
        name: {type: string}
        type: {type: string}
        cloudProvider: {type: string}
        environment: {type: string}
        accountType: {type: string}
        requiredGroupMembership: {$ref: "#/components/schemas/Strings"}
        permissions: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}
        primaryAccount: {type: boolean}
        challengeDestructiveActions: {type: boolean}
        namespaces: {$ref: "#/components/schemas/Strings"}
        spinnakerKindMap: {type: object, additionalProperties: {type: string}}

    Artifact:
      type: object
      required: [account, namespace, type, name, version, reference, digest, current, application, taskId, user, createdAt]
      properties:
        account: {type: string}
        namespace: {type: string}
        type: {type: string}
        name: {type: string}
        version: {type: string, example: v003}
        reference: {type: string, example: app-config-v003}
        digest: {type: string, description: Equal for equal content in any account.}
        current: {type: boolean, description: Whether a successful task deployed it last.}
        application: {type: string}
        taskId: {type: string}
        user: {type: string}
        createdAt: {$ref: "#/components/schemas/Time"}
        deployedAt: {$ref: "#/components/schemas/Time"}
        deletedAt: {$ref: "#/components/schemas/Time"}
        usedBy: {type: array, items: {$ref: "#/components/schemas/Object"}}
    TaskState: {type: string, enum: [queued, running, succeeded, failed]}
    Task:
      type: object
      additionalProperties: false
      required: [id, requestId, operation, account, application, user, state, attempts, createdAt, changes, bindings, warnings]
      properties:
        id: {type: string}
        requestId: {type: string}
        operation: {type: string}
        account: {type: string}
        application: {type: string}
        user: {type: string}
        state: {$ref: "#/components/schemas/TaskState"}
        attempts: {type: integer}
        createdAt: {$ref: "#/components/schemas/Time"}
        finishedAt: {$ref: "#/components/schemas/Time"}
        error: {type: string}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        bindings: {type: array, items: {$ref: "#/components/schemas/Binding"}}
        warnings: {$ref: "#/components/schemas/Strings"}
    Change:
      allOf:
        - $ref: "#/components/schemas/Object"
        - required: [outcome]
          properties:
            outcome: {type: string, enum: [created, configured, unchanged, deleted, kept, skipped, failed]}
            reason: {type: string}
    Binding:
      type: object
      additionalProperties: false
      required: [consumer, field, type, name, reference, rule, reason]
      properties:
        consumer: {$ref: "#/components/schemas/Object"}
        field: {type: string}
        type: {type: string}
        name: {type: string, description: The field's submitted text.}
        reference: {type: string, description: What it became.}
        rule: {type: string, enum: [request, artifact, exact-name, same-content, current, unbound]}
        reason: {type: string}
