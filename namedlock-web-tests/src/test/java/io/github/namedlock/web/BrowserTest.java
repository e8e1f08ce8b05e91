package io.github.namedlock.web;

import static io.github.namedlock.web.WebNode.BUTTONS;
import static io.github.namedlock.web.WebNode.EXPOSED;
import static io.github.namedlock.web.WebNode.GUARDED;
import static io.github.namedlock.web.WebNode.TABLES;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.LockOptions;
import io.github.namedlock.testkit.ChildJvm;
import io.github.namedlock.web.WebNode.Stack;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.springframework.scheduling.support.PeriodicTrigger;

/** The status page in Chromium. */
@Tag("browser")
@Tag("any-server")
@Tag("any-boot")
class BrowserTest extends WebTest {
  private static final String PAGE = "/actuator/namedlocks";
  private static final String MARKUP = "<img src=x onerror=\"document.title='ran'\">";

  private Browser open(WebNode node) {
    Browser browser = closeLater(new Browser());
    browser.driver.get(node.url(PAGE));
    return browser;
  }

  @Test
  void runsAndLocksAppearAsTextAndThereAreNoButtons() {
    WebNode node = node(EXPOSED, "spring.application.name=" + MARKUP);
    Browser browser = open(node);
    browser.awaitText("main", "Showing this node only", "0 jobs", "holds no lock");

    node.jobs()
        .schedule(
            MARKUP,
            EACH_SECOND,
            () -> {
              throw new IllegalStateException(MARKUP);
            });
    browser.find(".timeline [aria-label^='Failed']").click();
    browser.awaitText(".job h3", MARKUP);
    browser.awaitText(".run", "Failed", "on " + MARKUP + "@", "IllegalStateException: " + MARKUP);

    CompletableFuture<Void> finish = new CompletableFuture<>();
    closeLater(() -> finish.complete(null));
    node.jobs().schedule("slow", EACH_SECOND, finish::join);
    browser.awaitText("[data-key=slow]", "Running on", "planned when this one has ended");

    String permit = "../a;" + MARKUP;
    closeLater(node.locks().lead("lead " + MARKUP, () -> Thread.sleep(Long.MAX_VALUE)));
    closeLater(node.locks().acquire(permit, LockOptions.defaults().withPermits(4)));
    browser.awaitText("#leaders", "lead " + MARKUP, "This node leads");
    browser.awaitText("#locks", "1 of 4 permits", "Held for");
    browser.find("#lock").sendKeys(permit, Keys.ENTER);
    browser.awaitText("#holders", "has a permit in use by", "<img_src=x");

    assertThat(browser.texts("img, .buttons")).isEmpty();
    assertThat(browser.driver.getTitle()).isEqualTo("Jobs and locks");
    assertThat(browser.errors()).isEmpty();
  }

  /** A node in a process of its own, which starts the run and never ends it. */
  static final class Victim {
    private Victim() {}

    static void schedule(WebNode node) {
      node.jobs()
          .schedule(
              "billing",
              new PeriodicTrigger(Duration.ofDays(10_000)),
              JobOptions.defaults().withAttempts(2).withBackoff(Duration.ZERO),
              () -> {
                if (JobRun.current().orElseThrow().attempt() == 1) {
                  System.out.println("at work");
                  new CompletableFuture<Void>().join();
                }
              });
    }

    public static void main(String[] settings) {
      schedule(new WebNode(List.of(settings)));
    }
  }

  @Test
  void aKilledNodesRunShowsAsTakenOver() {
    List<String> command =
        new ArrayList<>(
            List.of("-cp", System.getProperty("java.class.path"), Victim.class.getName()));
    command.addAll(settings(TABLES, "spring.application.name=victim"));
    ChildJvm victim = closeLater(new ChildJvm(command, line -> {}));
    WebNode survivor = node(EXPOSED, TABLES, "spring.application.name=survivor");
    Browser browser = open(survivor);
    eventually(() -> assertThat(victim.lastOutput()).contains("at work"));
    Victim.schedule(survivor);
    browser.awaitText("#jobs", "Running on victim@");
    browser.find(".timeline button").click();
    browser.awaitText(".run", "Running", "attempt 1");

    victim.close();

    browser.awaitText(".run", "Taken over on survivor@", "attempt 2", "lost on victim@");
    browser.find(".timeline [aria-label^='Taken over']");
    browser.awaitText("#scope", "all nodes");
    assertThat(browser.errors()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"SERVLET, false", "SERVLET, true", "REACTIVE, false"})
  void aUserWhoHasSignedInCanPressTheButtonsWithCsrfProtectionOn(Stack stack, boolean cookie) {
    WebNode node =
        node(stack.setting(), EXPOSED, BUTTONS, TABLES, GUARDED, "test.csrf-cookie=" + cookie);
    AtomicInteger runs = new AtomicInteger();
    node.jobs().schedule("mail, daily/" + MARKUP, RARELY, runs::incrementAndGet);
    Browser browser = open(node);
    browser.find("#username").sendKeys("ada", Keys.TAB, "secret", Keys.ENTER);

    browser.find("[data-action=run]").click();
    browser.find(".timeline [aria-label^='Ran, by hand']");
    assertThat(runs).hasValue(1);
    browser.find(".job [role=status] :is(.good, .active)");
    browser.find("[data-action=pause]").sendKeys(Keys.ENTER);
    browser.awaitText(".job h3", "Paused");
    browser.driver.switchTo().activeElement().sendKeys(Keys.ENTER);
    browser.awaitText(".job", "Resumed on all nodes", "Next");

    browser.driver.manage().deleteAllCookies();
    browser.awaitText("#contact", "Lost contact", "sign in again");
  }

  @Test
  void onAPhoneAndByKeyboardTheReaderKeepsTheirPlaceUntilContactIsLost() {
    WebNode node = node(EXPOSED, BUTTONS);
    for (int i = 0; i < 1000; i++) {
      node.jobs().schedule("report:%03d".formatted(i), RARELY, () -> {});
    }
    String longName = "report:019" + "x".repeat(200);
    node.jobs().schedule(longName, EACH_SECOND, () -> {});
    Browser browser = open(node);
    browser.driver.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", 360, "height", 640, "deviceScaleFactor", 1, "mobile", false));
    browser.awaitText(".pages", "1,001 jobs, page 1 of 41");
    browser.find("[data-action=next]").sendKeys(Keys.ENTER);
    browser.awaitText(".job h3", "report:030");
    browser.find("#filter").sendKeys("T:01");
    browser.awaitText(".pages", "11 of 1,001 jobs");

    browser.find(".timeline button:nth-child(2)");
    browser.find(".timeline button").sendKeys(Keys.ARROW_RIGHT);
    WebElement mark = browser.driver.switchTo().activeElement();
    mark.sendKeys(Keys.ENTER);
    browser.awaitText(".run", "Run due at");
    String place = "return Math.round(document.activeElement.getBoundingClientRect().top)";
    Object before = browser.driver.executeScript(place);
    int marks = browser.texts(".timeline button").size();
    eventually(() -> assertThat(browser.texts(".timeline button")).hasSizeGreaterThan(marks));

    assertThat(browser.driver.switchTo().activeElement()).isEqualTo(mark);
    assertThat(browser.driver.executeScript(place)).isEqualTo(before);
    assertThat(browser.texts(".run")).hasSize(1);
    assertThat(
            browser.driver.executeScript(
                "return scrollY > 0 && document.documentElement.scrollWidth <= 360"))
        .isEqualTo(true);
    browser.driver.navigate().refresh();
    browser.awaitText(".pages", "11 of 1,001 jobs");
    assertThat(browser.errors()).isEmpty();

    node.close();
    browser.awaitText("#contact", "Lost contact", "What you see is from");
    assertThat(browser.texts(".job")).isNotEmpty();
  }
}
