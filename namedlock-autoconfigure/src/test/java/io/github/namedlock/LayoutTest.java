package io.github.namedlock;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import io.github.namedlock.internal.jobs.CurrentRun;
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
            "server",
            "tables",
            "mysql",
            "core",
            "tx",
            "method",
            "validation",
            "jobs",
            "leader",
            "observe",
            "page",
            "http")) {
      layers = layers.layer(name).definedBy(ROOT + ".internal." + name + "..");
    }
    for (String name : List.of("integration", "autoconfigure")) {
      layers = layers.layer(name).definedBy(ROOT + "." + name);
    }
    layers
        .whereLayer("api")
        .mayNotAccessAnyLayer()
        .whereLayer("server")
        .mayOnlyAccessLayers("api")
        .whereLayer("tables")
        .mayOnlyAccessLayers("api", "server")
        .whereLayer("mysql")
        .mayOnlyAccessLayers("api", "server", "tables")
        .whereLayer("core")
        .mayOnlyAccessLayers("api", "server")
        .whereLayer("tx")
        .mayOnlyAccessLayers("api", "server", "tables", "mysql", "core", "leader")
        .whereLayer("leader")
        .mayOnlyAccessLayers("api", "server")
        .whereLayer("method")
        .mayOnlyAccessLayers("api", "server", "tables", "core", "tx", "jobs")
        .whereLayer("jobs")
        .mayOnlyAccessLayers("api", "server", "tables", "core", "tx")
        .whereLayer("integration")
        .mayOnlyAccessLayers("api", "server", "method")
        .whereLayer("validation")
        .mayOnlyBeAccessedByLayers("autoconfigure")
        .whereLayer("observe")
        .mayOnlyBeAccessedByLayers("autoconfigure", "page")
        .whereLayer("page")
        .mayOnlyBeAccessedByLayers("autoconfigure")
        .whereLayer("http")
        .mayOnlyBeAccessedByLayers("autoconfigure")
        .whereLayer("autoconfigure")
        .mayNotBeAccessedByAnyLayer()
        // The API could keep this thread-local itself only by letting users set it.
        .ignoreDependency(JobRun.class, CurrentRun.class)
        .check(MAIN);
  }

  /** A class is counted together with those nested in it. */
  @Test
  void noClassOfTheCoreCallsBackIntoItsCaller() {
    SliceAssignment byClass =
        new SliceAssignment() {
          @Override
          public SliceIdentifier getIdentifierOf(JavaClass type) {
            return type.getPackageName().matches(".*internal\\.(core|server|mysql)")
                ? SliceIdentifier.of(type.getName().replaceFirst("\\$.*", ""))
                : SliceIdentifier.ignore();
          }

          @Override
          public String getDescription() {
            return "the classes of core, server and mysql";
          }
        };
    slices().assignedFrom(byClass).should().beFreeOfCycles().check(MAIN);
  }

  /** An interface of the callee's would hide a call back from the test above. */
  @Test
  void theCoreImplementsNoInterfaceOfTheLibrary() {
    noClasses()
        .that()
        .resideInAPackage("..internal.core")
        .should()
        .implement(resideInAPackage(ROOT + ".."))
        .check(MAIN);
  }

  @Test
  void onlyOneClassLogs() {
    noClasses()
        .that()
        .doNotHaveSimpleName("BackgroundLog")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.commons.logging..", "org.slf4j..", "java.util.logging..")
        .check(MAIN);
  }

  @Test
  void theCoreKnowsNeitherSpringNorJdbc() {
    noClasses()
        .that()
        .resideInAnyPackage("..internal.core", "..internal.server")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.springframework..", "java.sql..", "javax.sql..")
        .check(MAIN);
    noClasses()
        .that()
        .resideInAnyPackage("..method", "..jobs")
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
