paths:
  /credentials:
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

components:
  schemas:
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
