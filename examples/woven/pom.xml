<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.springframework.boot</groupId>
    <artifactId>spring-boot-starter-parent</artifactId>
    <version>4.2.0</version>
    <relativePath/>
  </parent>

  <groupId>example</groupId>
  <artifactId>woven</artifactId>
  <version>1</version>

  <dependencies>
    <dependency>
      <groupId>io.github.namedlock</groupId>
      <artifactId>namedlock-starter</artifactId>
      <version>0.1.0-SNAPSHOT</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>

  <!-- As it stands, the jar needs the agent. With this profile it needs none. -->
  <profiles>
    <profile>
      <id>compile-time</id>
      <dependencies>
        <dependency>
          <groupId>org.aspectj</groupId>
          <artifactId>aspectjrt</artifactId>
        </dependency>
      </dependencies>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>aspectj-maven-plugin</artifactId>
            <version>1.16.1</version>
            <dependencies>
              <dependency>
                <groupId>org.aspectj</groupId>
                <artifactId>aspectjtools</artifactId>
                <version>${aspectj.version}</version>
              </dependency>
            </dependencies>
            <configuration>
              <complianceLevel>${java.version}</complianceLevel>
              <!-- Weaves what javac has compiled, so that annotation processors work as before. -->
              <sources/>
              <forceAjcCompile>true</forceAjcCompile>
              <weaveDirectories>
                <weaveDirectory>${project.build.outputDirectory}</weaveDirectory>
              </weaveDirectories>
              <aspectLibraries>
                <aspectLibrary>
                  <groupId>io.github.namedlock</groupId>
                  <artifactId>namedlock-autoconfigure</artifactId>
                </aspectLibrary>
              </aspectLibraries>
            </configuration>
            <executions>
              <execution>
                <phase>process-classes</phase>
                <goals>
                  <goal>compile</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
