paths:
  /v1/inventory:
    get:
      summary: Live top-level workloads, with their images and config
      description: In the order of account, namespace, kind and name.
      parameters:
        - $ref: "#/components/parameters/accountsFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/applicationFilter"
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
  /v1/drift:
    get:
      summary: Workloads whose images or config content differ between accounts, or whose config is missing
      parameters:
        - $ref: "#/components/parameters/accountsFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/applicationFilter"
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
  /v1/orphans:
    get:
      summary: Versions of ConfigMaps and Secrets that are not current and that nothing uses
      parameters:
        - $ref: "#/components/parameters/accountsFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/applicationFilter"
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
  /v1/plan:
    post:
      summary: What a deploy or a job would do. Writes and reserves nothing
      requestBody:
        required: true
        description: One deployManifest or runJob.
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

components:
  parameters:
    accountsFilter:
      name: account
      in: query
      description: May be repeated. Left out, every account that the caller may read.
      schema: {type: array, items: {type: string}}
  schemas:
    FleetPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {type: object}}
        nextPageToken: {type: string}
        unreachable:
          type: array
          description: Accounts that the page should have covered and could not, wholly or in part.
          items:
            type: object
            additionalProperties: false
            required: [account, error]
            properties: {account: {type: string}, error: {type: string}}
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
        version: {type: string, description: The app.kubernetes.io/version label.}
        health: {type: string, enum: [stable, progressing, paused, failed]}
        healthMessage: {type: string}
        images: {type: array, items: {$ref: "#/components/schemas/WorkloadImage"}}
        configs: {type: array, items: {$ref: "#/components/schemas/WorkloadConfig"}}
        createdAt: {$ref: "#/components/schemas/Time"}
        taskId: {type: string, description: The last deploy through this service.}
        user: {type: string}
        deployedAt: {$ref: "#/components/schemas/Time"}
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
              kind: {type: string, enum: [image, config, missing-config]}
              type: {type: string, description: An artifact type.}
              name: {type: string, description: "The container's, or the config's without its version."}
              values:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [account, namespace, reference, digest]
                  properties:
                    account: {type: string}
                    namespace: {type: string}
                    reference: {type: string, description: Empty where the workload has no such container or config.}
                    digest: {type: string}
    Orphan:
      allOf:
        - $ref: "#/components/schemas/Artifact"
        - properties:
            duplicateOf: {type: string, description: The reference of a version with the same content that is best kept in its place.}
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
                  diff: {type: string, description: A unified diff of YAML. A Secret's values are masked.}
                  checked: {type: boolean, description: "The cluster accepted it in a dry run, or there is nothing to write."}
        bindings: {type: array, items: {$ref: "#/components/schemas/Binding"}}
        warnings: {$ref: "#/components/schemas/Strings"}
