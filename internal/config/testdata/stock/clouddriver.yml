server:
  port: 7002
  ssl:
    enabled: false

redis:
  connection: ${services.redis.baseUrl:redis://localhost:6379}

aws:
  enabled: false
  defaultKeyPairTemplate: ${NOT_SET_ANYWHERE}

kubernetes:
  enabled: true
  primaryAccount: managing
  accounts:
    - name: managing
      providerVersion: V2
      permissions: {}
      requiredGroupMembership: []
      dockerRegistries: []
      liveManifestCalls: true
      cacheThreads: 1
      namespaces: []
      omitNamespaces:
        - kube-system
      kinds: []
      omitKinds: []
      customResources: []
      cachingPolicies: []
      oAuthScopes: []
      onlySpinnakerManaged: true

artifacts:
  http:
    enabled: false
    accounts: []
