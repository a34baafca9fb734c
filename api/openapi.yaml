openapi: 3.0.3
info:
  title: clouddriver
  version: "1"
  description: |
    Spinnaker's Clouddriver API for Kubernetes, and this service's own routes under /v1.

    The caller is whoever a bearer token or a client certificate proves, if the service is set up for those, and
    otherwise whoever the header X-SPINNAKER-USER names. A bad token, or that header from a peer that may not send it,
    is a 401 on every route. A trailing slash is ignored.
    A request's body must be UTF-8, or UTF-16 with a byte order mark.
    An object is named as "kind name" in one path segment: deployment%20web.
paths:
  /health:
    get:
      summary: Whether the process is up, and neither starting nor stopping. It depends on no cluster and no database
      responses:
        "200": {$ref: "#/components/responses/Up"}
        default: {$ref: "#/components/responses/Error"}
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
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      summary: Prometheus metrics
      responses:
        "200": {description: The metrics., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/whoami:
    get:
      summary: Who the caller is, how that was proved, and what they may do
      responses:
        "200":
          description: The caller, even one who has no rights.
          content: {application/json: {schema: {$ref: "#/components/schemas/WhoAmI"}}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      summary: This description
      responses:
        "200": {description: The description., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}

  /kubernetes/ops:
    post: &submit
      summary: Start a task
      description: >-
        What is wrong on its face, or not allowed, is a 400. What needs the cluster to tell is a failed task. A
        clientRequestId that has been used with another body is a 409. A dryRun in an operation, in its options or in
        the query is a 400; use /v1/plan.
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
      summary: A task, as Orca polls it. With no `wait`, a young one may be held for up to 2 s. For a restarted stage, `id` is that of the result which it replaces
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
        - $ref: "#/components/parameters/appFilter"
        - {name: name, in: query, description: "With a version, as in prefs-v002, that one alone.", schema: {type: string}}
        - {name: user, in: query, description: Who made it., schema: {type: string}}
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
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
                  warnings: {$ref: "#/components/schemas/ListWarnings"}
        default: {$ref: "#/components/responses/Error"}
  /v1/accounts/{account}/artifacts/{name}:
    get:
      summary: All of one artifact's versions, checked against the cluster, each with its users
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/typeFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - $ref: "#/components/parameters/appFilter"
        - {name: user, in: query, description: Who made it., schema: {type: string}}
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
      responses: *artifacts
  /v1/tasks:
    get:
      summary: Tasks, newest first
      description: An account manager who names a removed account gets its tasks too, without their objects and errors.
      parameters:
        - $ref: "#/components/parameters/accountFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - $ref: "#/components/parameters/appFilter"
        - {name: state, in: query, schema: {$ref: "#/components/schemas/TaskState"}}
        - {name: outcome, in: query, schema: {$ref: "#/components/schemas/TaskOutcome"}}
        - {name: user, in: query, description: Who sent it., schema: {type: string}}
        - {name: image, in: query, description: "A whole reference, or a repository.", schema: {type: string}}
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - {name: requestId, in: query, description: Finds the task that a clientRequestId started., schema: {type: string}}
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
                  warnings: {$ref: "#/components/schemas/ListWarnings"}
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
  /v1/tasks/{id}/cancel:
    post:
      summary: End a task between its steps. Needs WRITE on its account
      description: >-
        The task fails with "cancelled by USER" and lists what it wrote; nothing is undone. A finished task is left as it
        is, and one that is at its last step may still succeed. An account manager may cancel the tasks of a removed account.
      parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/wait"}]
      responses:
        "200":
          description: The task, which may still be running.
          content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}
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
    post:
      summary: Store a new account. For account managers
      requestBody: &definition
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AccountDefinition"}}}
      responses: &saved
        "200":
          description: The account as it was stored, without its kubeconfig.
          content: {application/json: {schema: {$ref: "#/components/schemas/AccountDefinition"}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Store an account, new or not. For account managers, with WRITE if it exists
      requestBody: *definition
      responses: *saved
  /credentials/{account}:
    get:
      summary: One account, expanded
      parameters: [{$ref: "#/components/parameters/account"}]
      responses: &credentials
        "200":
          description: The account.
          content: {application/json: {schema: {$ref: "#/components/schemas/Credentials"}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Replace a stored account. For account managers with WRITE
      parameters: &account [{$ref: "#/components/parameters/account"}]
      requestBody: *definition
      responses: *saved
    delete:
      summary: Delete a stored account. For account managers with WRITE
      parameters: *account
      responses:
        "200": {description: Deleted.}
        default: {$ref: "#/components/responses/Error"}
  /credentials/{account}/authorized:
    get:
      summary: One account, if the caller may write to it
      parameters: [{$ref: "#/components/parameters/account"}]
      responses: *credentials
  /credentials/{account}/history:
    get:
      summary: A stored account's changes, newest first. For account managers with WRITE
      parameters: *account
      responses:
        "200":
          description: The changes. A deletion has no account.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [version, timestamp, user]
                  properties:
                    version: {type: integer, format: int64}
                    timestamp: {type: integer, format: int64}
                    user: {type: string}
                    account: {$ref: "#/components/schemas/AccountDefinition"}
        default: {$ref: "#/components/responses/Error"}
  /credentials/type/{type}:
    get:
      summary: The stored accounts that the caller may write to, by name. For account managers
      parameters:
        - {name: type, in: path, required: true, schema: {type: string, example: kubernetes}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, default: 100}}
        - {name: startingAccountName, in: query, description: The first name to include., schema: {type: string}}
      responses:
        "200":
          description: The accounts.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/AccountDefinition"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/kubernetes/providers:
    get:
      summary: The providers that the caller may read, by name
      responses:
        "200":
          description: The providers.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Provider"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Store a new account in go-clouddriver's form. For account managers
      requestBody: &providerBody
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Provider"}}}
      responses:
        "201": &provider
          description: The provider.
          content: {application/json: {schema: {$ref: "#/components/schemas/Provider"}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Store a provider, new or not. For account managers, with WRITE if it exists
      requestBody: *providerBody
      responses: &oneProvider
        "200": *provider
        default: {$ref: "#/components/responses/Error"}
  /v1/kubernetes/providers/{account}:
    get:
      summary: One provider
      parameters: *account
      responses: *oneProvider
    delete:
      summary: Delete a provider. For account managers with WRITE
      parameters: *account
      responses: &done
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/kubernetes/providers/{account}/resources:
    put:
      summary: The provider's workloads, Services and Ingresses that belong to an application, read from its cluster
      parameters: *account
      responses:
        "200":
          description: The objects.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [accountName, id, timestamp, apiGroup, version, resource, kind, namespace, name, spinnakerApp]
                  additionalProperties: {type: string}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Changes nothing, since there is no copy of the cluster to forget
      parameters: *account
      responses: *done

  /v1/inventory:
    get:
      summary: Live top-level workloads, with their images and config
      description: In the order of account, namespace, kind and name. The filters match what a workload wants, and what its pods run.
      parameters:
        - {name: image, in: query, description: "A repository or the end of one, with a tag or a digest or neither; or a digest or a :tag alone.", schema: {type: string}}
        - {name: config, in: query, description: "Config that is used, with or without its version.", example: secret/db, schema: {type: string}}
        - {name: stale, in: query, description: Only those on a version of config that another has superseded., schema: {type: boolean}}
        - {name: at, in: query, description: "How things were at that time. Scaling is not recorded, so the counts of pods are from when the images, config or health last changed.", schema: {type: string}}
        - $ref: "#/components/parameters/accountsFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - $ref: "#/components/parameters/appFilter"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/pageToken"
      responses:
        "200":
          description: The workloads.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/FleetPage"
                  - properties: {items: {type: array, items: {$ref: "#/components/schemas/Workload"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/releases:
    get:
      summary: The release that each account runs of each application
      description: In the order of account and application. Jobs, and ReplicaSets that are scaled to nothing, are left out.
      parameters:
        - $ref: "#/components/parameters/accountsFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - $ref: "#/components/parameters/appFilter"
        - {name: label, in: query, description: "The key of a label, on a workload or its pod template, whose value names the release.", schema: {type: string}}
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/pageToken"
      responses:
        "200":
          description: The releases.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/FleetPage"
                  - properties: {items: {type: array, items: {$ref: "#/components/schemas/Release"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/drift:
    get:
      summary: Workloads that differ between accounts, or are not as they should be
      description: An account that is named must have every workload that the others have. If none has any in the application or namespace, one item with no name says so, whichever kinds count.
      parameters:
        - {name: only, in: query, description: "The kinds of difference that count, joined with commas.", example: "image,rollout", schema: {type: string}}
        - {name: ignore, in: query, description: "Config, containers and workloads that may differ, joined with commas.", example: "configMap/region,container/proxy", schema: {type: string}}
        - $ref: "#/components/parameters/accountsFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - $ref: "#/components/parameters/appFilter"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/pageToken"
      responses:
        "200":
          description: The workloads that drift.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/FleetPage"
                  - properties: {items: {type: array, items: {$ref: "#/components/schemas/Drift"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/config-diff:
    get:
      summary: How a ConfigMap or Secret differs between two accounts
      description: Both are read from their clusters. A name with no version stands for the version that workloads there want.
      parameters:
        - {name: config, in: query, required: true, example: configMap/prefs, schema: {type: string}}
        - {name: from, in: query, required: true, description: An account., schema: {type: string}}
        - {name: to, in: query, description: "An account; by default the same. The two sides must differ in something.", schema: {type: string}}
        - {name: namespace, in: query, description: By default each account's own., schema: {type: string}}
        - {name: fromNamespace, in: query, schema: {type: string}}
        - {name: toNamespace, in: query, schema: {type: string}}
        - {name: fromReference, in: query, example: prefs-v003, schema: {type: string}}
        - {name: toReference, in: query, schema: {type: string}}
      responses:
        "200":
          description: The difference.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [type, from, to, keys]
                properties:
                  type: {type: string}
                  from: {$ref: "#/components/schemas/AccountValue"}
                  to: {$ref: "#/components/schemas/AccountValue"}
                  keys: {$ref: "#/components/schemas/Strings"}
                  diff: {type: string, description: A Secret has none.}
        default: {$ref: "#/components/responses/Error"}
  /v1/timeline:
    get:
      summary: What was done to an application or an object, and what was seen to happen to it
      description: Newest first. It needs an application, or an object and one account.
      parameters:
        - {name: object, in: query, description: A name with no version covers all versions., example: deployment/web, schema: {type: string}}
        - $ref: "#/components/parameters/accountsFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/pageToken"
      responses:
        "200":
          description: The events.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/FleetPage"
                  - properties: {items: {type: array, items: {$ref: "#/components/schemas/TimelineEvent"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/orphans:
    get:
      summary: Versions of ConfigMaps and Secrets that are not current and that nothing uses
      parameters:
        - {name: leftovers, in: query, description: Add the versions that are left over., schema: {type: boolean, default: false}}
        - $ref: "#/components/parameters/accountsFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - $ref: "#/components/parameters/appFilter"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/pageToken"
      responses:
        "200":
          description: The versions.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/FleetPage"
                  - properties: {items: {type: array, items: {$ref: "#/components/schemas/Orphan"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/revisions:
    get:
      summary: The history of deploys and other changes, newest first
      parameters:
        - $ref: "#/components/parameters/accountFilter"
        - $ref: "#/components/parameters/applicationFilter"
        - $ref: "#/components/parameters/appFilter"
        - {name: release, in: query, schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
        - {name: image, in: query, description: "A whole reference, or a repository.", schema: {type: string}}
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/pageToken"
      responses:
        "200":
          description: The revisions.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Revision"}}
                  nextPageToken: {type: string}
                  warnings: {$ref: "#/components/schemas/ListWarnings"}
        default: {$ref: "#/components/responses/Error"}
  /v1/revisions/{id}:
    get:
      summary: One revision, with its manifests
      parameters:
        - $ref: "#/components/parameters/id"
        - {name: diff, in: query, description: The id of a revision to compare it with., schema: {type: string}}
      responses:
        "200":
          description: The revision.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Revision"
                  - required: [manifests]
                    properties:
                      manifests: {type: array, description: As submitted. Secrets have no values., items: {type: object}}
                      diff: {type: string, description: A unified diff from the other revision.}
        default: {$ref: "#/components/responses/Error"}
  /v1/accounts/{account}/applications/{application}/rollback:
    get:
      summary: What to give deployRevision to go back one release. A 409 says why there is nothing
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/application"
        - $ref: "#/components/parameters/namespaceFilter"
        - {name: to, in: query, description: Go to this revision or release instead., schema: {type: string}}
        - {name: undo, in: query, description: "Go to what this revision replaced, unless a later one has replaced it.", schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Selection"}
        default: {$ref: "#/components/responses/Error"}
  /v1/accounts/{account}/applications/{application}/promotion:
    get:
      summary: What to give deployRevision to deploy elsewhere what this account runs. A 409 says why there is nothing
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/application"
        - $ref: "#/components/parameters/namespaceFilter"
        - {name: release, in: query, description: "Take this revision or release instead, whether or not it still runs.", schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Selection"}
        default: {$ref: "#/components/responses/Error"}
  /v1/plan:
    post:
      summary: What a deploy or a job would do. Writes and reserves nothing
      requestBody:
        required: true
        description: One deployManifest, runJob, deployRevision or rebindConfig.
        content: {application/json: {schema: {$ref: "#/components/schemas/Operations"}}}
      responses:
        "200":
          description: The plan.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/prune:
    post:
      summary: Delete an account's orphans, as a task. A dry run unless dryRun is false
      parameters: [{$ref: "#/components/parameters/clientRequestId"}, {$ref: "#/components/parameters/wait"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/PruneRequest"}}}
      responses:
        "200":
          description: The task, which may be unfinished. A version is deleted, kept or, if only the dry run saved it, skipped.
          content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/accounts:
    get:
      summary: The accounts that the caller may read, by name, and how each one's cluster last answered
      description: From the fleet index. An account is observed from the first list that has it, which waits up to 5 s for that.
      parameters:
        - $ref: "#/components/parameters/accountsFilter"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/pageToken"
      responses:
        "200":
          description: The accounts.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/AccountState"}}
                  nextPageToken: {type: string}
                  warnings: {$ref: "#/components/schemas/Strings"}
        default: {$ref: "#/components/responses/Error"}
  /v1/accounts/{account}:
    delete:
      summary: Delete a stored account, and nothing in its cluster. For account managers with WRITE
      description: Its queued tasks are cancelled. A running one may finish, in the cluster where it began.
      parameters:
        - $ref: "#/components/parameters/account"
        - name: purge
          in: query
          description: >-
            Also delete its tasks, revisions and artifact records, even if the account has gone already, which needs no WRITE
            if the name is free to take. A 409 if it has unfinished tasks, or if a file has an account of that name.
          schema: {type: boolean}
      responses:
        "200":
          description: What has gone.
          content:
            application/json:
              schema:
                type: object
                required: [name, removed, tasks, revisions, artifacts]
                properties: {name: {type: string}, removed: {type: boolean}, tasks: {type: integer}, revisions: {type: integer}, artifacts: {type: integer}}
        default: {$ref: "#/components/responses/Error"}
  /v1/accounts/{account}/check:
    get:
      summary: Log in to the account's cluster now, and name the rights that it lacks
      parameters:
        - $ref: "#/components/parameters/account"
        - name: namespace
          in: query
          description: May be repeated, up to 50 times. Left out, those that the account is limited to, or else its default one.
          schema: {type: array, items: {type: string}}
      responses:
        "200":
          description: What came of it, which may be a failed login.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/AccountState"
                  - required: [namespaces, missing]
                    properties:
                      user: {type: string, description: Who the cluster takes the account for.}
                      namespaces: {$ref: "#/components/schemas/Strings"}
                      absentNamespaces: {$ref: "#/components/schemas/Strings"}
                      notes: {$ref: "#/components/schemas/Strings"}
                      missing:
                        type: array
                        items:
                          type: object
                          required: [namespace, resource, verbs]
                          properties: {namespace: {type: string}, resource: {type: string}, verbs: {$ref: "#/components/schemas/Strings"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/accounts/{account}/reindex:
    post:
      summary: Rebuild the account's rows in the artifact store from its cluster, as a task
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/clientRequestId"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The task, which may be unfinished.
          content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}
        default: {$ref: "#/components/responses/Error"}

  /applications:
    get:
      summary: The applications that have a cluster
      parameters:
        - {name: restricted, in: query, description: "False lists all, to any caller.", schema: {type: boolean}}
        - {name: expand, in: query, description: "False, with restricted=false, gives 503 in place of a list that is still loading.", schema: {type: boolean}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/ApplicationSummary"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}:
    get:
      summary: One application
      parameters:
        - {$ref: "#/components/parameters/application"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Application"}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/clusters:
    get:
      summary: Cluster names by account
      parameters:
        - {$ref: "#/components/parameters/application"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/clusters/{account}:
    get:
      summary: The clusters in one account
      parameters:
        - {$ref: "#/components/parameters/application"}
        - {$ref: "#/components/parameters/account"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/ClusterSummary"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/clusters/{account}/{cluster}:
    get:
      summary: One cluster, in a list
      parameters:
        - {$ref: "#/components/parameters/application"}
        - {$ref: "#/components/parameters/account"}
        - {name: cluster, in: path, required: true, schema: {type: string}}
        - {name: expand, in: query, schema: {type: boolean}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Cluster"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/clusters/{account}/{cluster}/{provider}:
    get:
      summary: One cluster
      parameters:
        - {$ref: "#/components/parameters/application"}
        - {$ref: "#/components/parameters/account"}
        - {name: cluster, in: path, required: true, schema: {type: string}}
        - {name: provider, in: path, required: true, schema: {type: string}}
        - {name: expand, in: query, schema: {type: boolean}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/clusters/{account}/{cluster}/{provider}/{location}/serverGroups/target/{target}:
    get:
      summary: The current, previous, oldest, largest or only server group
      parameters:
        - {$ref: "#/components/parameters/application"}
        - {$ref: "#/components/parameters/account"}
        - {name: cluster, in: path, required: true, schema: {type: string}}
        - {name: provider, in: path, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/location"}
        - {name: target, in: path, required: true, schema: {type: string}}
        - {name: onlyEnabled, in: query, schema: {type: boolean}}
        - {name: validateOldest, in: query, schema: {type: boolean}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/ServerGroup"}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/serverGroups:
    get:
      summary: Server groups, as summaries unless expanded
      parameters:
        - {$ref: "#/components/parameters/application"}
        - {name: expand, in: query, schema: {type: boolean}}
        - {name: cloudProvider, in: query, schema: {type: string}}
        - {name: clusters, in: query, allowEmptyValue: true, description: "account:cluster pairs. Empty means none.", schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {anyOf: [{$ref: "#/components/schemas/ServerGroupSummary"}, {$ref: "#/components/schemas/ServerGroup"}]}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/serverGroups/{account}/{location}/{name}:
    get:
      summary: One server group, of whichever application
      parameters:
        - {$ref: "#/components/parameters/application"}
        - {$ref: "#/components/parameters/account"}
        - {$ref: "#/components/parameters/location"}
        - {$ref: "#/components/parameters/name"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/ServerGroup"}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /serverGroups:
    get:
      summary: Server groups by application or by id
      parameters:
        - {name: applications, in: query, schema: {type: string}}
        - {name: ids, in: query, description: "account:namespace:name triples.", schema: {type: string}}
        - {name: cloudProvider, in: query, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/ServerGroupSummary"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /serverGroups/{account}/{location}/{name}:
    get:
      summary: One server group
      parameters:
        - {$ref: "#/components/parameters/account"}
        - {$ref: "#/components/parameters/location"}
        - {$ref: "#/components/parameters/name"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/ServerGroup"}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/serverGroupManagers:
    get:
      summary: Deployments and Rollouts
      parameters:
        - {$ref: "#/components/parameters/application"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/ServerGroupManager"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/loadBalancers:
    get:
      summary: Services and Ingresses
      parameters:
        - {$ref: "#/components/parameters/application"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/LoadBalancer"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /kubernetes/loadBalancers/{account}/{location}/{name}:
    get:
      summary: A list of one load balancer, or of none
      parameters:
        - {$ref: "#/components/parameters/account"}
        - {$ref: "#/components/parameters/location"}
        - {$ref: "#/components/parameters/name"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/LoadBalancer"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /applications/{application}/rawResources:
    get:
      summary: Every object of an application but its pods
      parameters:
        - {$ref: "#/components/parameters/application"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Resource"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /instances/{account}/{location}/{name}:
    get:
      summary: One pod
      parameters:
        - {$ref: "#/components/parameters/account"}
        - {$ref: "#/components/parameters/location"}
        - {$ref: "#/components/parameters/name"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Instance"}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /securityGroups:
    get:
      summary: NetworkPolicies by account, provider and namespace
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: object, additionalProperties: {type: object, additionalProperties: {type: object, additionalProperties: {$ref: "#/components/schemas/SecurityGroups"}}}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /securityGroups/{account}:
    get:
      summary: NetworkPolicies by provider and namespace
      parameters:
        - {$ref: "#/components/parameters/account"}
        - {name: region, in: query, description: "One namespace, whose level the answer then lacks.", schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: object, additionalProperties: {anyOf: [{type: object, additionalProperties: {$ref: "#/components/schemas/SecurityGroups"}}, {$ref: "#/components/schemas/SecurityGroups"}]}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /securityGroups/{account}/{provider}:
    get:
      summary: NetworkPolicies by namespace
      parameters:
        - {$ref: "#/components/parameters/account"}
        - {name: provider, in: path, required: true, schema: {type: string}}
        - {name: region, in: query, description: "One namespace, whose level the answer then lacks.", schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {anyOf: [{type: object, additionalProperties: {$ref: "#/components/schemas/SecurityGroups"}}, {$ref: "#/components/schemas/SecurityGroups"}]}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /securityGroups/{account}/{provider}/{name}:
    get:
      summary: NetworkPolicies of one name, by namespace
      parameters:
        - {$ref: "#/components/parameters/account"}
        - {name: provider, in: path, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/name"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/SecurityGroups"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /securityGroups/{account}/{provider}/{location}/{name}:
    get:
      summary: One NetworkPolicy
      parameters:
        - {$ref: "#/components/parameters/account"}
        - {name: provider, in: path, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/location"}
        - {$ref: "#/components/parameters/name"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/SecurityGroup"}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /search:
    get:
      summary: A list of one page of matches
      parameters:
        - {name: type, in: query, required: true, description: "Categories, kinds, applications, clusters or projects.", schema: {type: string}}
        - {name: q, in: query, schema: {type: string}}
        - {name: account, in: query, description: "Only objects, clusters and applications in this account.", schema: {type: string}}
        - {name: region, in: query, description: Only objects in this namespace., schema: {type: string}}
        - {name: stack, in: query, description: Only objects whose moniker has this stack., schema: {type: string}}
        - {name: page, in: query, schema: {type: integer}}
        - {name: pageSize, in: query, schema: {type: integer}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/SearchPage"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /projects/{project}/clusters:
    get:
      summary: The dashboard of one of Front50's projects
      parameters:
        - {name: project, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/ProjectCluster"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /dockerRegistry/images/find:
    get:
      summary: One entry for each matching tag, or an error if any may be missing
      parameters:
        - {name: account, in: query, schema: {type: string}}
        - {name: q, in: query, schema: {type: string}}
        - {name: repository, in: query, schema: {type: string}}
        - {name: tag, in: query, schema: {type: string}}
        - {name: count, in: query, schema: {type: integer}}
        - {name: includeDetails, in: query, schema: {type: boolean}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/TaggedImage"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /dockerRegistry/images/tags:
    get:
      summary: One repository's tags
      parameters:
        - {name: account, in: query, required: true, schema: {type: string}}
        - {name: repository, in: query, required: true, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Strings"}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /dockerRegistry/charts/find:
    get:
      summary: One entry for each matching tag, or an error if any may be missing
      parameters:
        - {name: account, in: query, schema: {type: string}}
        - {name: q, in: query, schema: {type: string}}
        - {name: repository, in: query, schema: {type: string}}
        - {name: tag, in: query, schema: {type: string}}
        - {name: count, in: query, schema: {type: integer}}
        - {name: includeDetails, in: query, schema: {type: boolean}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/TaggedImage"}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /dockerRegistry/charts/tags:
    get:
      summary: One repository's tags
      parameters:
        - {name: account, in: query, required: true, schema: {type: string}}
        - {name: repository, in: query, required: true, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Strings"}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /networks:
    get:
      summary: Always empty
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: object, maxProperties: 0}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /tags/{id}:
    get:
      summary: Always 404
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        default: {$ref: "#/components/responses/Error"}
  /installedPlugins:
    get:
      summary: Always empty
      responses: &empty
        "200": {description: Nothing., content: {application/json: {schema: {type: array, maxItems: 0, items: {}}}}}
        "304": {$ref: "#/components/responses/Unchanged"}
        default: {$ref: "#/components/responses/Error"}
  /cache/introspection:
    get:
      summary: Always empty
      responses: *empty
  /kubernetes/loadBalancers:
    get:
      summary: Always empty
      responses: *empty
  /tags:
    get:
      summary: Always empty
      responses: *empty
  /applications/{application}/functions:
    get:
      summary: Always empty
      parameters:
        - {$ref: "#/components/parameters/application"}
      responses: *empty
  /functions:
    get:
      summary: Always empty
      responses: *empty
  /networks/{provider}:
    get:
      summary: Always empty
      parameters:
        - {name: provider, in: path, required: true, schema: {type: string}}
      responses: *empty
  /subnets:
    get:
      summary: Always empty
      responses: *empty
  /subnets/{provider}:
    get:
      summary: Always empty
      parameters:
        - {name: provider, in: path, required: true, schema: {type: string}}
      responses: *empty
  /certificates:
    get:
      summary: Always empty
      responses: *empty
  /certificates/{provider}:
    get:
      summary: Always empty
      parameters:
        - {name: provider, in: path, required: true, schema: {type: string}}
      responses: *empty
  /keyPairs:
    get:
      summary: Always empty
      responses: *empty
  /instanceTypes:
    get:
      summary: Always empty
      responses: *empty
  /storage:
    get:
      summary: Always empty
      responses: *empty

  /ui:
    get:
      summary: A page of workloads against accounts
      parameters:
        - &accounts
          name: account
          in: query
          description: &filter Parts of names in any case, or whole names in double quotes, separated by commas.
          schema: {type: string}
        - &applications {name: application, in: query, description: *filter, schema: {type: string}}
        - &namespaces {name: namespace, in: query, description: *filter, schema: {type: string}}
        - {name: show, in: query, description: "drift, rollout, failed, missing, stale, edited or tags.", schema: {type: string}}
        - &rows {name: page, in: query, description: Which 50 rows., schema: {type: integer, minimum: 1}}
        - &columns {name: columns, in: query, description: Which 8 columns., schema: {type: integer, minimum: 1}}
        - &format {name: format, in: query, description: "With csv, the whole list as a download.", schema: {type: string, enum: [csv]}}
      responses: &listPage
        "200": {description: "The page, or its list.", content: {text/html: {}, text/csv: {}}}
        default: &errorPage {description: A page that says what is wrong., content: {text/html: {}}}
  /ui/workload:
    get:
      summary: A page of one workload in every account
      parameters:
        - $ref: "#/components/parameters/applicationFilter"
        - &objectKind {name: kind, in: query, schema: {type: string}}
        - &objectName {name: name, in: query, schema: {type: string}}
        - {name: in, in: query, description: "The workload's namespace, unless accounts differ in it.", schema: {type: string}}
        - *accounts
        - *namespaces
        - *rows
        - *format
      responses: *listPage
  /ui/releases:
    get:
      summary: A page of accounts against applications, with the release that each runs
      parameters:
        - *accounts
        - *applications
        - {name: release, in: query, description: *filter, schema: {type: string}}
        - {name: after, in: query, description: The last account of the previous page., schema: {type: string}}
        - *columns
        - *format
      responses: *listPage
  /ui/find:
    get:
      summary: A page of the workloads that have an image or config, now or at a time
      parameters:
        - {name: image, in: query, description: *filter, schema: {type: string}}
        - {name: config, in: query, description: *filter, schema: {type: string}}
        - {name: stale, in: query, description: As in GET /v1/inventory., schema: {type: string}}
        - {name: at, in: query, description: As in GET /v1/inventory., schema: {type: string}}
        - *accounts
        - *applications
        - *namespaces
        - $ref: "#/components/parameters/pageToken"
        - *format
      responses: *listPage
  /ui/compare:
    get:
      summary: A page of the differences between two accounts
      parameters:
        - {name: from, in: query, schema: {type: string}}
        - {name: to, in: query, schema: {type: string}}
        - *applications
        - *namespaces
        - $ref: "#/components/parameters/pageToken"
        - *format
      responses: *listPage
  /ui/config-diff:
    get:
      summary: GET /v1/config-diff as a page, with the same parameters
      responses: &page
        "200": {description: The page., content: {text/html: {}}}
        default: *errorPage
  /ui/timeline:
    get:
      summary: A page of what has happened to an application
      parameters:
        - {name: of, in: query, required: true, description: The application., schema: {type: string}}
        - *accounts
        - *namespaces
        - $ref: "#/components/parameters/pageToken"
        - *format
      responses: *listPage
  /ui/accounts:
    get:
      summary: A page of how old each account's data is
      parameters: [*accounts, *rows, *format]
      responses: *listPage
  /ui/accounts/{account}/workload:
    get:
      summary: A page of one workload in one account, with what is wrong with its pods and the commands that would help
      parameters:
        - $ref: "#/components/parameters/account"
        - *objectKind
        - *objectName
        - &objectNamespace {name: in, in: query, description: The object's namespace., schema: {type: string}}
      responses: *page
  /ui/accounts/{account}/timeline:
    get:
      summary: A page of what has happened to one object
      parameters:
        - $ref: "#/components/parameters/account"
        - *objectKind
        - *objectName
        - *objectNamespace
        - $ref: "#/components/parameters/pageToken"
        - *format
      responses: *listPage
  /ui/accounts/{account}/artifacts/{name}:
    get:
      summary: A page of one artifact's versions and their users
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/typeFilter"
        - *format
      responses: *listPage
  /ui/artifacts:
    get:
      summary: GET /v1/artifacts as a page, with the same parameters but for these
      parameters:
        - {name: name, in: query, description: *filter, schema: {type: string}}
        - &users {name: user, in: query, description: *filter, schema: {type: string}}
        - *accounts
        - *applications
        - *namespaces
        - *format
      responses: *listPage
  /ui/tasks:
    get:
      summary: GET /v1/tasks as a page, with the same parameters but for these
      parameters: [*accounts, *applications, *users, *format]
      responses: *listPage
  /ui/tasks/{id}:
    get:
      summary: A page of one task, with its outcomes and bindings
      parameters: [{$ref: "#/components/parameters/id"}]
      responses: *page
  /ui/revisions/{id}:
    get:
      summary: A page of one revision, with its difference from another
      parameters:
        - $ref: "#/components/parameters/id"
        - {name: diff, in: query, description: "The other revision. By default, the deploy that this one replaced.", schema: {type: string}}
      responses: *page

components:
  parameters:
    account: {name: account, in: path, required: true, schema: {type: string}}
    application: {name: application, in: path, required: true, schema: {type: string}}
    location: {name: location, in: path, required: true, description: 'A namespace, or "_" for none.', schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    accountFilter: {name: account, in: query, schema: {type: string}}
    applicationFilter: {name: application, in: query, schema: {type: string}}
    appFilter: {name: app, in: query, description: The same as application., schema: {type: string}}
    since: {name: since, in: query, description: "An RFC 3339 time, or an age such as 7d.", schema: {type: string}}
    until: {name: until, in: query, description: "An RFC 3339 time, or an age such as 7d.", schema: {type: string}}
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

    accountsFilter:
      name: account
      in: query
      description: May be repeated. Left out, every account that the caller may read.
      schema: {type: array, items: {type: string}}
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

    Selection:
      description: The revisions, oldest first. There are several where a release was deployed in several stages.
      content:
        application/json:
          schema:
            type: object
            required: [revisions, warnings]
            properties:
              revisions: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Revision"}}
              only: {type: array, description: "Pass it on to deployRevision. It is absent if the revisions are deployed whole.", items: {$ref: "#/components/schemas/Part"}}
              amends: {type: string, description: "An earlier revision that they replace only a part of. If it is set, deploy them with prune off."}
              warnings: {$ref: "#/components/schemas/Strings"}

    Unchanged: {description: The answer still has the ETag in If-None-Match.}
  schemas:
    Strings: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    AccountState:
      type: object
      required: [name, state]
      properties:
        name: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        state: {type: string, enum: [ok, unauthorized, unreachable, unknown]}
        serverVersion: {type: string}
        lastContact: {$ref: "#/components/schemas/Time"}
        lastError: {type: string, description: Why the state is not ok.}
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
    Part:
      allOf:
        - $ref: "#/components/schemas/Object"
        - properties:
            rebind: {type: boolean, description: "In a roll-back, the live object only gets its references to the ConfigMaps that are deployed beside it."}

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
                  clouddriver: {$ref: "#/components/schemas/DeployOptions"}
          deployRevision:
            allOf:
              - $ref: "#/components/schemas/InAccount"
              - properties:
                  revision: {type: string, nullable: true}
                  revisions: {type: array, nullable: true, description: "Several of one application, to deploy as one.", items: {type: string}}
                  namespaceOverride: {$ref: "#/components/schemas/Scalar"}
                  only: {type: array, nullable: true, description: "The objects to deploy, as the revisions have them but with no version. Nothing is then pruned.", items: {$ref: "#/components/schemas/Part"}}
                  keep: {type: array, nullable: true, description: What stays as the account has it., items: {type: string, example: configMap region}}
                  clouddriver: {$ref: "#/components/schemas/DeployOptions"}
          rebindConfig:
            allOf:
              - $ref: "#/components/schemas/Target"
              - properties: {application: {$ref: "#/components/schemas/Scalar"}}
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
    DeployOptions:
      type: object
      nullable: true
      description: What is left out is taken from the revision, if there is one, and then from the account. An unknown key is refused.
      properties:
        release: {$ref: "#/components/schemas/Scalar"}
        applySet: {$ref: "#/components/schemas/Scalar"}
        prune: {$ref: "#/components/schemas/Scalar"}
        hooks: {$ref: "#/components/schemas/Scalar"}
        versioning: {type: string, nullable: true, description: "always, never or auto."}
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
        jobState: {type: string, enum: [Running, Succeeded, Failed, Unknown], description: Only Orca's wait is told Unknown. It means that the cluster is away}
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
        labels: {type: object, description: For choosing accounts. Left out if empty., additionalProperties: {type: string}}
        deploy: {$ref: "#/components/schemas/DeployOptions"}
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
        usersUnknown: {type: string, description: "Why usedBy may lack some users, or all."}
        live: {type: string, enum: [intact, edited, gone], description: What has become of it in the cluster. Left out if that is not known.}
        lastChange: {$ref: "#/components/schemas/LastChange"}
        liveDigest: {type: string, description: Of what an edited version holds now.}
    ListWarnings: {type: array, items: {type: string}, description: "Why the answer may not be what was meant, as when a parameter is unknown."}
    TaskOutcome:
      type: string
      enum: [applied, stable, failed]
      description: Failed if the task failed, and otherwise the worst outcome of its revisions. A task that runs, or left no revision, has none.
    TaskState: {type: string, enum: [queued, running, succeeded, failed]}
    Proof:
      description: Why the service believed that a request came from its user.
      type: object
      additionalProperties: false
      required: [method]
      properties:
        method: {type: string, enum: [none, header, token, certificate]}
        issuer: {type: string, description: "The token's or, with no token, that of the peer's certificate."}
        subject: {type: string, description: As for issuer.}
        address: {type: string, description: "The peer's, if it is a trusted proxy."}
    WhoAmI:
      type: object
      additionalProperties: false
      required: [user, proof, rights]
      properties:
        user: {type: string}
        proof: {$ref: "#/components/schemas/Proof"}
        denied: {type: string, description: "Why the caller may use only the open routes, if that is so."}
        rights:
          type: object
          additionalProperties: false
          required: [admin, accountManager, roles, accounts, applications, otherApplications]
          properties:
            admin: {type: boolean}
            accountManager: {type: boolean}
            roles: {$ref: "#/components/schemas/Strings"}
            accounts: {type: object, description: READ and WRITE by account., additionalProperties: {$ref: "#/components/schemas/Strings"}}
            applications: {type: object, description: Fiat's actions by application., additionalProperties: {$ref: "#/components/schemas/Strings"}}
            otherApplications: {type: boolean, description: Everything is allowed on an application that Fiat does not name.}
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
        proof: {$ref: "#/components/schemas/Proof"}
        execution: {type: string, description: The pipeline execution.}
        state: {$ref: "#/components/schemas/TaskState"}
        attempts: {type: integer}
        createdAt: {$ref: "#/components/schemas/Time"}
        finishedAt: {$ref: "#/components/schemas/Time"}
        error: {type: string}
        cancelledBy: {type: string, description: "Who asked for the task to end, unless it succeeded all the same."}
        revision: {type: string, description: The last that the task left in the history.}
        outcome: {$ref: "#/components/schemas/TaskOutcome"}
        reason: {type: string, description: Why the outcome is not stable.}
        release: {type: string}
        images: {$ref: "#/components/schemas/Strings"}
        applications: {type: array, items: {type: string}, description: Those of its objects.}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        bindings: {type: array, items: {$ref: "#/components/schemas/Binding"}}
        warnings: {$ref: "#/components/schemas/Strings"}
    Change:
      allOf:
        - $ref: "#/components/schemas/Object"
        - required: [outcome]
          properties:
            outcome: {type: string, enum: [created, configured, unchanged, deleted, kept, skipped, failed, dropped]}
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
        rule: {type: string, enum: [revision, request, artifact, exact-name, same-content, current, unbound]}
        reason: {type: string}

    AccountDefinition:
      description: An entry of kubernetes.accounts, with its type. Any other key of such an entry may be given.
      type: object
      required: [type, name]
      properties:
        type: {type: string, enum: [kubernetes]}
        name: {type: string, maxLength: 255}
        kubeconfigContents: {type: string, nullable: true, description: 'Replies hold "********". Sent back, that keeps the stored kubeconfig.'}
    Provider:
      type: object
      required: [name, host]
      properties:
        name: {type: string, maxLength: 255}
        host: {type: string}
        caData: {type: string, description: PEM in base64.}
        tokenProvider: {type: string, default: google, description: Arcade's name for the issuer of its tokens.}
        namespace: {type: string, nullable: true, deprecated: true}
        namespaces: {type: array, nullable: true, items: {type: string}}
        permissions:
          type: object
          properties:
            read: {type: array, nullable: true, items: {type: string}}
            write: {type: array, nullable: true, items: {type: string}}

    FleetPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {type: object}}
        nextPageToken: {type: string}
        warnings: {$ref: "#/components/schemas/ListWarnings"}
        asOf: {type: string, format: date-time, description: When the oldest of the accounts was last known to be as the page has it.}
        unreachable:
          type: array
          description: Accounts that the page should have covered and could not, wholly or in part.
          items:
            type: object
            additionalProperties: false
            required: [account, error]
            properties:
              account: {type: string}
              error: {type: string}
              lastSeen: {type: string, format: date-time, description: Absent if the account has never been read.}
    Workload:
      type: object
      additionalProperties: false
      required: [account, kind, namespace, name, application, health, images, configs, createdAt]
      properties:
        account: {type: string}
        kind: {type: string}
        namespace: {type: string}
        name: {type: string}
        application: {type: string}
        version: {type: string, description: "The app.kubernetes.io/version label of its pod template, or else its own."}
        health: {type: string, enum: [stable, progressing, paused, failed]}
        healthMessage: {type: string}
        images: {type: array, items: {$ref: "#/components/schemas/WorkloadImage"}}
        configs: {type: array, items: {$ref: "#/components/schemas/WorkloadConfig"}}
        createdAt: {$ref: "#/components/schemas/Time"}
        taskId: {type: string, description: The last deploy through this service.}
        user: {type: string}
        deployedAt: {$ref: "#/components/schemas/Time"}
        tag: {type: string, description: "Like release, revision, images and configs, this says what is wanted."}
        release: {type: string}
        revision: {type: string}
        running: {type: array, items: {$ref: "#/components/schemas/Running"}}
        runningUnknown: {type: boolean, description: Running may lack some of its pods.}
        edited: {type: boolean, description: "Its template has been changed since its last deploy, and not through this service."}
        lastChange: {$ref: "#/components/schemas/LastChange"}
    LastChange:
      type: object
      additionalProperties: false
      required: [at]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        user: {type: string}
        operation: {type: string}
        revision: {type: string}
        tool: {type: string, description: The field manager of a change from outside., example: kubectl-set}
    Running:
      type: object
      description: Those of a workload's pods that run the same.
      additionalProperties: false
      required: [name, pods, ready, wanted, tag, images, configs]
      properties:
        name: {type: string, description: Of the object that made them.}
        pods: {type: integer}
        ready: {type: integer}
        wanted: {type: boolean, description: They have the images and config of the workload's template.}
        tag: {type: string, description: The main image's.}
        version: {type: string}
        release: {type: string}
        revision: {type: string, description: The newest deploy with these images and ConfigMaps.}
        images: {type: array, items: {$ref: "#/components/schemas/WorkloadImage"}}
        configs: {type: array, items: {$ref: "#/components/schemas/WorkloadConfig"}}
        services: {$ref: "#/components/schemas/Strings"}
        disabled: {type: boolean, description: Blue/green keeps traffic from them.}
    TimelineEvent:
      type: object
      additionalProperties: false
      required: [at, kind, account, application, objects, summary, images]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        kind: {type: string, enum: [operation, outside, config, running, gone]}
        account: {type: string}
        application: {type: string}
        objects: {type: array, items: {type: object, properties: {kind: {type: string}, namespace: {type: string}, name: {type: string}}}}
        summary: {type: string}
        images: {$ref: "#/components/schemas/Strings"}
        operation: {type: string}
        user: {type: string}
        execution: {type: string}
        revision: {type: string}
        release: {type: string}
        outcome: {type: string, enum: [applied, stable, failed]}
        tool: {type: string}
    Release:
      type: object
      additionalProperties: false
      required: [account, application, release, mixed, components]
      properties:
        account: {type: string}
        application: {type: string}
        release: {type: string, description: "Empty if it is mixed, or if nothing names it."}
        mixed: {type: boolean, description: "The components, or the pods that serve, are not all of one release."}
        components:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [kind, namespace, name, release, health, images]
            properties:
              kind: {type: string}
              namespace: {type: string}
              name: {type: string}
              release: {type: string}
              revision: {type: string, description: The newest whose images and config the workload still has.}
              health: {type: string, enum: [stable, progressing, paused, failed]}
              images: {type: array, items: {$ref: "#/components/schemas/WorkloadImage"}}
              tag: {type: string}
              running: {type: array, items: {$ref: "#/components/schemas/Running"}}
    WorkloadImage:
      type: object
      additionalProperties: false
      required: [container, image, tag, digest, tagKind]
      properties:
        container: {type: string}
        image: {type: string, description: The whole reference.}
        tag: {type: string}
        digest: {type: string}
        tagKind: {type: string, enum: [release, hash, floating, other]}
        main: {type: boolean, description: The release is known by this one.}
    WorkloadConfig:
      type: object
      additionalProperties: false
      required: [type, name, reference, digest, exists]
      properties:
        type: {type: string}
        name: {type: string, example: app-config}
        reference: {type: string, example: app-config-v003}
        digest: {type: string, description: Of the live content.}
        exists: {type: boolean}
        optional: {type: boolean, description: The workload starts without it.}
        unreadable: {type: boolean, description: "The account may not look, so exists means nothing."}
        supersededBy: {type: string, description: "The version that was deployed last, if that is another."}
        edited: {type: boolean, description: It no longer has the content that was deployed.}
        perAccount: {type: boolean, description: It is meant to differ between accounts.}
    Drift:
      type: object
      additionalProperties: false
      required: [application, kind, name, namespace, differences]
      properties:
        application: {type: string}
        kind: {type: string}
        name: {type: string}
        namespace: {type: string, description: Empty if the accounts run it in different namespaces.}
        differences:
          type: array
          minItems: 1
          items:
            type: object
            additionalProperties: false
            required: [kind, type, name, values]
            properties:
              kind: {type: string, enum: [image, config, missing-config, rollout, missing-workload, edited]}
              type: {type: string, description: An artifact type.}
              name: {type: string, description: "The container's, or the config's without its version."}
              values: {type: array, items: {$ref: "#/components/schemas/AccountValue"}}
              keys: {$ref: "#/components/schemas/Strings"}
    AccountValue:
      type: object
      additionalProperties: false
      required: [account, namespace, reference, digest]
      properties:
        account: {type: string}
        namespace: {type: string}
        reference: {type: string, description: Empty where the workload has no such container or config.}
        digest: {type: string}
        reason: {type: string, description: What is wrong with the workload.}
    Orphan:
      allOf:
        - $ref: "#/components/schemas/Artifact"
        - properties:
            duplicateOf: {type: string, description: The reference of a version with the same content that is best kept in its place.}
            leftOver: {type: string, enum: [abandoned, scaledToZero]}
    PruneRequest:
      type: object
      additionalProperties: false
      required: [account]
      properties:
        account: {type: string}
        namespace: {type: string}
        application: {type: string}
        minAge: {type: string, default: 24h, description: Spares versions that were made or deployed more recently.}
        dryRun: {type: boolean, default: true}
        leftovers: {type: boolean, default: false, description: Adds the versions that are left over.}
    Plan:
      type: object
      additionalProperties: false
      required: [account, changes, bindings, warnings]
      properties:
        account: {type: string}
        changes:
          type: array
          items:
            allOf:
              - $ref: "#/components/schemas/Change"
              - required: [checked]
                properties:
                  version: {type: string, example: v003}
                  wave: {type: string, description: Left out if the plan has only one., example: pre-upgrade 5}
                  diff: {type: string, description: A unified diff of YAML. A Secret's values are masked.}
                  checked: {type: boolean, description: "The cluster accepted it in a dry run, or there is nothing to write."}
        bindings: {type: array, items: {$ref: "#/components/schemas/Binding"}}
        warnings: {$ref: "#/components/schemas/Strings"}
        dropped: {type: array, description: What the apply set had and the request lacks., items: {$ref: "#/components/schemas/Change"}}
        sameAs: {type: string, description: "The revision that has already deployed this content, if the account still holds it."}
    Revision:
      type: object
      required: [id, operation, account, application, release, user, taskId, createdAt, outcome, objects, images, bindings]
      properties:
        id: {type: string, description: Sorts by time.}
        operation: {type: string}
        account: {type: string}
        application: {type: string}
        release: {type: string}
        otherApplications: {type: array, items: {type: string}, description: Those of its objects beside application.}
        applySet: {type: string}
        user: {type: string}
        proof: {$ref: "#/components/schemas/Proof"}
        execution: {type: string, description: The pipeline execution.}
        taskId: {type: string}
        createdAt: {$ref: "#/components/schemas/Time"}
        outcome: {type: string, enum: [applied, stable, failed]}
        reason: {type: string, description: Why the outcome is not stable.}
        digest: {type: string, description: "Of a deploy's manifests, images and config. Only a line that has one can be deployed again."}
        from: {type: array, description: The revisions that this one deployed again., items: {type: string}}
        only: {type: array, description: "The objects of them that it deployed, if not all.", items: {$ref: "#/components/schemas/Part"}}
        rollback: {type: boolean, description: They are of the same account and namespaces.}
        objects: {type: array, items: {$ref: "#/components/schemas/Change"}}
        images: {$ref: "#/components/schemas/Strings"}
        bindings: {type: array, items: {$ref: "#/components/schemas/Binding"}}

    ApplicationSummary:
      type: object
      required: [name, attributes, clusterNames]
      properties:
        name: {type: string}
        attributes: {type: object, required: [name], properties: {name: {type: string}}}
        clusterNames: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}
    Application:
      type: object
      required: [name, attributes, clusters]
      properties:
        name: {type: string}
        attributes: {type: object, required: [name, cloudProviders], properties: {name: {type: string}, cloudProviders: {type: string}}}
        clusters: {type: object, additionalProperties: {type: array, items: {$ref: "#/components/schemas/ClusterStub"}}}
    ClusterStub:
      type: object
      required: [name, provider, serverGroups, loadBalancers]
      properties:
        name: {type: string}
        provider: {type: string}
        serverGroups: {$ref: "#/components/schemas/Strings"}
        loadBalancers: {$ref: "#/components/schemas/Strings"}
    ClusterSummary:
      type: object
      required: [name, account, moniker, serverGroups, loadBalancers]
      properties:
        name: {type: string}
        account: {type: string}
        moniker: {$ref: "#/components/schemas/Moniker"}
        serverGroups: {$ref: "#/components/schemas/Strings"}
        loadBalancers: {$ref: "#/components/schemas/Strings"}
    Cluster:
      type: object
      required: [name, accountName, application, type, moniker, serverGroups, loadBalancers]
      properties:
        name: {type: string}
        accountName: {type: string}
        application: {type: string}
        type: {type: string}
        moniker: {$ref: "#/components/schemas/Moniker"}
        serverGroups: {type: array, items: {$ref: "#/components/schemas/ServerGroup"}}
        loadBalancers: {type: array, items: {$ref: "#/components/schemas/LoadBalancer"}}
    Resource:
      type: object
      required: [account, name, displayName, namespace, region, kind, apiVersion, labels, moniker, createdTime]
      properties:
        account: {type: string}
        name: {type: string}
        displayName: {type: string}
        namespace: {type: string}
        region: {type: string}
        kind: {type: string}
        apiVersion: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        moniker: {$ref: "#/components/schemas/Moniker"}
        createdTime: {type: integer}
    InstanceCounts:
      type: object
      required: [total, up, down, unknown, outOfService, starting]
      properties:
        total: {type: integer}
        up: {type: integer}
        down: {type: integer}
        unknown: {type: integer}
        outOfService: {type: integer}
        starting: {type: integer}
    InstanceHealth:
      type: object
      required: [type, state]
      properties:
        type: {type: string}
        state: {type: string}
        source: {type: string}
        platform: {type: string}
    Instance:
      type: object
      allOf: [{$ref: "#/components/schemas/Resource"}]
      required: [humanReadableName, zone, cloudProvider, providerType, healthState, health]
      properties:
        humanReadableName: {type: string}
        zone: {type: string}
        cloudProvider: {type: string}
        providerType: {type: string}
        healthState: {type: string, enum: [Up, Down, Unknown]}
        health: {type: array, items: {$ref: "#/components/schemas/InstanceHealth"}}
    InstanceSummary:
      type: object
      required: [id, name, availabilityZone, healthState, health]
      properties:
        id: {type: string}
        name: {type: string}
        availabilityZone: {type: string}
        healthState: {type: string, enum: [Up, Down, Unknown]}
        health: {type: array, items: {$ref: "#/components/schemas/InstanceHealth"}}
    ServerGroupFacts:
      type: object
      required: [cluster, type, cloudProvider, buildInfo, capacity, instanceCounts, loadBalancers, securityGroups, serverGroupManagers]
      properties:
        application: {type: string}
        cluster: {type: string}
        type: {type: string}
        cloudProvider: {type: string}
        buildInfo: {type: object, required: [images], properties: {images: {$ref: "#/components/schemas/Strings"}}}
        capacity: {type: object, required: [desired, pinned], properties: {desired: {type: integer}, pinned: {type: boolean}}}
        instanceCounts: {$ref: "#/components/schemas/InstanceCounts"}
        loadBalancers: {$ref: "#/components/schemas/Strings"}
        securityGroups: {$ref: "#/components/schemas/Strings"}
        serverGroupManagers: {type: array, items: {type: object, required: [name, account, location], properties: {name: {type: string}, account: {type: string}, location: {type: string}}}}
    ServerGroupSummary:
      type: object
      allOf: [{$ref: "#/components/schemas/ServerGroupFacts"}]
      required: [name, account, region, moniker, isDisabled, createdTime, instances]
      properties:
        name: {type: string}
        account: {type: string}
        region: {type: string}
        moniker: {$ref: "#/components/schemas/Moniker"}
        isDisabled: {type: boolean}
        createdTime: {type: integer}
        labels: {type: object, additionalProperties: {type: string}}
        instances: {type: array, items: {$ref: "#/components/schemas/InstanceSummary"}}
    ServerGroup:
      type: object
      allOf: [{$ref: "#/components/schemas/Resource"}, {$ref: "#/components/schemas/ServerGroupFacts"}]
      required: [accountName, disabled, instances, zones, launchConfig]
      properties:
        accountName: {type: string}
        disabled: {type: boolean}
        instances: {type: array, items: {$ref: "#/components/schemas/Instance"}}
        zones: {$ref: "#/components/schemas/Strings"}
        launchConfig: {type: object}
    ServerGroupManager:
      type: object
      allOf: [{$ref: "#/components/schemas/Resource"}]
      required: [cloudProvider, serverGroups]
      properties:
        cloudProvider: {type: string}
        serverGroups: {type: array, items: {$ref: "#/components/schemas/ManagedServerGroup"}}
    ManagedServerGroup:
      type: object
      required: [name, account, namespace, region, moniker]
      properties:
        name: {type: string}
        account: {type: string}
        namespace: {type: string}
        region: {type: string}
        moniker: {$ref: "#/components/schemas/Moniker"}
    LoadBalancer:
      type: object
      allOf: [{$ref: "#/components/schemas/Resource"}]
      required: [type, cloudProvider, serverGroups]
      properties:
        type: {type: string}
        cloudProvider: {type: string}
        serverGroups: {type: array, items: {$ref: "#/components/schemas/BalancedServerGroup"}}
    BalancedServerGroup:
      type: object
      required: [name, account, region, cloudProvider, isDisabled, detachedInstances, instances]
      properties:
        name: {type: string}
        account: {type: string}
        region: {type: string}
        cloudProvider: {type: string}
        isDisabled: {type: boolean}
        detachedInstances: {$ref: "#/components/schemas/Strings"}
        instances: {type: array, items: {type: object, required: [id, name, zone, health], properties: {id: {type: string}, name: {type: string}, zone: {type: string}, health: {$ref: "#/components/schemas/InstanceHealth"}}}}
    SecurityGroupSummary:
      type: object
      required: [id, name]
      properties:
        id: {type: string}
        name: {type: string}
    SecurityGroups: {type: array, items: {$ref: "#/components/schemas/SecurityGroupSummary"}}
    SecurityGroup:
      type: object
      allOf: [{$ref: "#/components/schemas/Resource"}]
      required: [id, accountName, type, cloudProvider, summary, inboundRules, outboundRules]
      properties:
        id: {type: string}
        accountName: {type: string}
        application: {type: string}
        type: {type: string}
        cloudProvider: {type: string}
        summary: {$ref: "#/components/schemas/SecurityGroupSummary"}
        inboundRules: {type: array, items: {$ref: "#/components/schemas/PortRule"}}
        outboundRules: {type: array, items: {$ref: "#/components/schemas/PortRule"}}
    PortRule:
      type: object
      required: [protocol, portRanges]
      properties:
        protocol: {type: string}
        portRanges: {type: array, items: {type: object, properties: {startPort: {type: integer}, endPort: {type: integer}, startPortName: {type: string}, endPortName: {type: string}}}}
    SearchPage:
      type: object
      required: [query, platform, pageNumber, pageSize, totalMatches, results]
      properties:
        query: {type: string}
        platform: {type: string}
        pageNumber: {type: integer}
        pageSize: {type: integer}
        totalMatches: {type: integer}
        results: {type: array, items: {$ref: "#/components/schemas/SearchHit"}}
    SearchHit:
      type: object
      required: [type, name]
      properties:
        type: {type: string}
        name: {type: string}
        provider: {type: string}
        application: {type: string}
        cluster: {type: string}
        account: {type: string}
        accounts: {$ref: "#/components/schemas/Strings"}
        namespace: {type: string}
        region: {type: string}
        kubernetesKind: {type: string}
        group: {type: string}
        serverGroup: {type: string}
        loadBalancer: {type: string}
        instanceId: {type: string}
        id: {type: string}
        url: {type: string}
    ProjectCluster:
      type: object
      required: [account, instanceCounts, applications]
      properties:
        account: {type: string}
        stack: {type: string}
        detail: {type: string}
        instanceCounts: {$ref: "#/components/schemas/InstanceCounts"}
        applications: {type: array, items: {$ref: "#/components/schemas/ProjectApplication"}}
    ProjectApplication:
      type: object
      required: [application, clusters]
      properties:
        application: {type: string}
        lastPush: {type: integer}
        clusters: {type: array, items: {$ref: "#/components/schemas/ProjectRegion"}}
    ProjectRegion:
      type: object
      required: [region, lastPush, instanceCounts, builds]
      properties:
        region: {type: string}
        lastPush: {type: integer}
        instanceCounts: {$ref: "#/components/schemas/InstanceCounts"}
        builds: {type: array, items: {type: object, required: [buildNumber, deployed, images], properties: {buildNumber: {type: string}, deployed: {type: integer}, images: {$ref: "#/components/schemas/Strings"}}}}
    TaggedImage:
      type: object
      required: [account, registry, repository, tag, artifact]
      properties:
        account: {type: string}
        registry: {type: string}
        repository: {type: string}
        tag: {type: string}
        digest: {type: string}
        artifact: {$ref: "#/components/schemas/SpinnakerArtifact"}
        commitId: {type: string}
        buildNumber: {type: string}
        branch: {type: string}
