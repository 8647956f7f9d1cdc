# Not yet run: see docs/deployment.md.
services:
  neo4j:
    image: neo4j:2026.08.1
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD}
      NEO4J_dbms_usage__report_enabled: "false"
    volumes: [graph:/data]
    healthcheck:
      test: wget -q --spider http://localhost:7474
      interval: 5s
      retries: 30
  hardwon:
    build: .
    environment:
      HARDWON_STORE: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD}
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      neo4j: {condition: service_healthy}
volumes:
  graph:
