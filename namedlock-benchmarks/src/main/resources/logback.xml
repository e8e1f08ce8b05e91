<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%level %logger{0}: %msg%n</pattern>
    </encoder>
  </appender>
  <!-- Finding no Docker is not an error here. -->
  <logger name="org.testcontainers" level="OFF"/>
  <root level="WARN">
    <appender-ref ref="out"/>
  </root>
</configuration>
