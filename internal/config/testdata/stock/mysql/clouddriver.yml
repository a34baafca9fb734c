sql:
  enabled: true
  taskRepository:
    enabled: true
  cache:
    enabled: true
  scheduler:
    enabled: true
  connectionPools:
    default:
      default: true
      jdbcUrl: jdbc:mysql://mysql:3306/clouddriver
      user: clouddriver_service
      password: ${CLOUDDRIVER_MYSQL}
    tasks:
      jdbcUrl: jdbc:mysql://mysql:3306/clouddriver
      user: clouddriver_service
      password: ${CLOUDDRIVER_MYSQL}
  migration:
    jdbcUrl: jdbc:mysql://mysql:3306/clouddriver
    user: clouddriver_migrate
    password: ${CLOUDDRIVER_MYSQL}

redis:
  enabled: false
  cache:
    enabled: false
