package io.github.namedlock.web;

import static io.github.namedlock.web.PageData.addresses;
import static io.github.namedlock.web.PageData.labels;
import static io.github.namedlock.web.PageData.ofLastRun;
import static io.github.namedlock.web.WebNode.EXPOSED;
import static io.github.namedlock.web.WebNode.TABLES;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.RunOutcome;
import java.util.Objects;
import java.util.stream.IntStream;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.scheduling.annotation.Scheduled;

/** What the page says of a job that advice calls once for each tenant. */
@Tag("slow")
class TenantRunsTest extends WebTest {
  private static final String AT_ONCE = "test.first-run=0";
  private static final String NO_WAIT = "namedlock.timeout=0";

  /** The method throws for the tenants below 12, and the tenant "gone" has no lock name. */
  static class Reports {
    private static final ThreadLocal<String> tenant = ThreadLocal.withInitial(() -> "all");

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor forEachTenant(Environment settings) {
      MethodInterceptor loop =
          call -> {
            for (String each : settings.getRequiredProperty("test.tenants", String[].class)) {
              tenant.set(each);
              var unused = catchThrowable(((ProxyMethodInvocation) call).invocableClone()::proceed);
            }
            tenant.remove();
            return null;
          };
      var advisor =
          new DefaultPointcutAdvisor(
              AnnotationMatchingPointcut.forMethodAnnotation(Scheduled.class), loop);
      advisor.setOrder(0);
      return advisor;
    }

    public String tenant() {
      assertThat(tenant.get()).isNotEqualTo("gone");
      return tenant.get();
    }

    @Scheduled(fixedRateString = "P10000D", initialDelayString = "${test.first-run:P1D}")
    @MysqlNamedLock("report:#{target.tenant()}")
    public void write() {
      assertThat(tenant()).as("paper for %s", tenant()).isGreaterThan("11");
    }
  }

  private WebNode nodeFor(String tenants, String setting) {
    return closeLater(
        new WebNode(settings(EXPOSED, TABLES, "test.tenants=" + tenants, setting), Reports.class));
  }

  @Test
  void aRunIsReadWhole() {
    String thirty = IntStream.range(0, 30).mapToObj("%02d"::formatted).collect(joining(","));
    WebNode node = nodeFor(thirty, NO_WAIT);
    for (int i = 0; i < 3; i++) {
      assertThat(node.jobs().runNow("report:all").join()).isEqualTo(RunOutcome.FAILED);
    }

    assertThat(labels(node, "report")).containsExactly("FAILED", "FAILED", "FAILED");
    assertThat(addresses(node, "page=1&show=trouble")).containsExactly("report:all");
    assertThat(ofLastRun(node, "report:all", "name")).hasSize(30).contains("report:29");
    assertThat(ofLastRun(node, "report:all", "exception"))
        .filteredOn(Objects::nonNull)
        .hasSize(12)
        .filteredOn(text -> text.toString().contains("paper for"))
        .hasSize(10);
  }

  @Test
  void whatTwoNodesDoInOnePeriodIsOneRun() {
    WebNode first = nodeFor("01", AT_ONCE);
    eventually(() -> assertThat(labels(first, "report")).containsExactly("FAILED"));
    WebNode second = nodeFor("01,20", AT_ONCE);

    eventually(
        () -> assertThat(ofLastRun(first, "report:all", "label")).containsExactly("FAILED", "RAN"));
    assertThat(labels(second, "report")).containsExactly("FAILED");
    assertThat(addresses(second, "page=1&show=trouble")).containsExactly("report:all");
  }

  @Test
  void aBusyTenantOfARunByHandIsShownThoughItHasNoRow() throws Exception {
    WebNode node = nodeFor("20,21", NO_WAIT);
    holdOutside("report:21");

    assertThat(node.jobs().runNow("report:all").join()).isEqualTo(RunOutcome.BUSY);

    assertThat(labels(node, "report")).containsExactly("BUSY");
    assertThat(ofLastRun(node, "report:all", "label")).containsExactly("BUSY", "RAN");
  }

  @Test
  void aTenantWithNoLockNameIsShownThoughItHasNoRow() {
    WebNode node = nodeFor("20,gone", AT_ONCE);

    eventually(() -> assertThat(labels(node, "report")).containsExactly("FAILED"));
    eventually(
        () ->
            assertThat(ofLastRun(node, "report:all", "label"))
                .containsExactlyInAnyOrder("RAN", "FAILED"));
  }
}
