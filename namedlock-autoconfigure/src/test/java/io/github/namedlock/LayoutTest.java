package io.github.namedlock;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;

class LayoutTest {
  private static final String ROOT = "io.github.namedlock";
  private static final JavaClasses MAIN =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages(ROOT);

  @Test
  void callsFlowOneWay() {
    var layers =
        layeredArchitecture().consideringOnlyDependenciesInLayers().layer("api").definedBy(ROOT);
    for (String name :
        List.of(
            "session",
            "mysql",
            "engine",
            "transaction",
            "aspect",
            "schedule",
            "observe",
            "integration",
            "autoconfigure")) {
      layers = layers.layer(name).definedBy(ROOT + "." + name);
    }
    layers
        .whereLayer("api")
        .mayNotAccessAnyLayer()
        .whereLayer("session")
        .mayOnlyAccessLayers("api")
        .whereLayer("mysql")
        .mayOnlyAccessLayers("session")
        .whereLayer("engine")
        .mayOnlyAccessLayers("api", "session")
        .whereLayer("transaction")
        .mayOnlyAccessLayers("api", "session", "mysql", "engine")
        .whereLayer("aspect")
        .mayOnlyAccessLayers("api", "session", "engine", "transaction")
        .whereLayer("schedule")
        .mayOnlyAccessLayers("api", "session", "engine", "aspect")
        .whereLayer("integration")
        .mayOnlyAccessLayers("api", "session")
        .whereLayer("observe")
        .mayOnlyBeAccessedByLayers("autoconfigure")
        .whereLayer("autoconfigure")
        .mayNotBeAccessedByAnyLayer()
        .check(MAIN);
  }

  @Test
  void theCoreKnowsNeitherSpringNorJdbc() {
    noClasses()
        .that()
        .resideInAnyPackage("..engine", "..session")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.springframework..", "java.sql..", "javax.sql..")
        .check(MAIN);
    noClasses()
        .that()
        .resideInAnyPackage("..aspect", "..schedule")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.springframework.jdbc..", "java.sql..", "javax.sql..")
        .check(MAIN);
  }

  @Test
  void allStatementsAreInOnePackage() {
    noClasses()
        .that()
        .resideOutsideOfPackage("..mysql")
        .should()
        .dependOnClassesThat()
        .areAssignableTo(Statement.class)
        .check(MAIN);
  }
}
