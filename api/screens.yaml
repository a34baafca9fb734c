# What Deck, Gate, Fiat and Igor read. A required field is always sent, and most are read by one of them.
paths:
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
components:
  responses:
    Unchanged: {description: The answer still has the ETag in If-None-Match.}
  schemas:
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
