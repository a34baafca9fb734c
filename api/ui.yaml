paths:
  /ui:
    get:
      summary: A page of workloads against accounts
      parameters:
        - &accounts {name: account, in: query, description: "Parts of names, separated by commas.", schema: {type: string}}
        - {name: application, in: query, description: "Parts of names, separated by commas.", schema: {type: string}}
        - $ref: "#/components/parameters/namespaceFilter"
        - {name: show, in: query, description: "drift, tags, missing or failed.", schema: {type: string}}
        - {name: page, in: query, description: Which 50 workloads., schema: {type: integer, minimum: 1}}
        - {name: columns, in: query, description: Which 8 accounts., schema: {type: integer, minimum: 1}}
      responses: &page
        "200": {description: The page., content: {text/html: {}}}
        default:
          description: A page that says what is wrong or, if the caller could not be identified, an error.
          content: {text/html: {}, application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /ui/workload:
    get:
      summary: A page of one workload in every account
      parameters:
        - *accounts
        - $ref: "#/components/parameters/applicationFilter"
        - $ref: "#/components/parameters/namespaceFilter"
        - {name: kind, in: query, schema: {type: string}}
        - {name: name, in: query, schema: {type: string}}
        - {name: in, in: query, description: "The workload's namespace, unless accounts differ in it.", schema: {type: string}}
      responses: *page
  /ui/artifacts:
    get:
      summary: GET /v1/artifacts as a page, with the same parameters
      responses: *page
  /ui/accounts/{account}/artifacts/{name}:
    get:
      summary: A page of one artifact's versions and their users
      parameters:
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/typeFilter"
      responses: *page
  /ui/tasks:
    get:
      summary: GET /v1/tasks as a page, with the same parameters
      responses: *page
  /ui/tasks/{id}:
    get:
      summary: A page of one task, with its outcomes and bindings
      parameters: [{$ref: "#/components/parameters/id"}]
      responses: *page
