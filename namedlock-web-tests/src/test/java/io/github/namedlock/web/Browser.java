package io.github.namedlock.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.testkit.Programs;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.logging.Level;
import org.openqa.selenium.By;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;

/** The installed Chromium, with no window and no traffic of its own. */
final class Browser implements AutoCloseable {
  final ChromeDriver driver;

  Browser() {
    ChromeOptions options = new ChromeOptions().setBinary(program("chromium"));
    options.addArguments(
        "--headless",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-first-run",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--window-size=1280,900");
    if (System.getProperty("user.name").equals("root")) {
      options.addArguments("--no-sandbox");
    }
    options.setCapability(ChromeOptions.LOGGING_PREFS, Map.of(LogType.BROWSER, Level.ALL));
    driver =
        new ChromeDriver(
            new ChromeDriverService.Builder()
                .usingDriverExecutable(program("chromedriver"))
                .build(),
            options);
  }

  private static File program(String name) {
    return Programs.installed(name)
        .map(Path::toFile)
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "Found no " + name + ". On Debian, install chromium and chromium-driver."));
  }

  /** Waits until there is such an element. */
  WebElement find(String selector) {
    WebTest.eventually(
        () ->
            assertThat(texts(selector))
                .as(() -> selector + " at " + driver.getCurrentUrl() + " in " + texts("body"))
                .isNotEmpty());
    return driver.findElement(By.cssSelector(selector));
  }

  /** Read in one step, so that no refresh comes in between. */
  List<String> texts(String selector) {
    Object found =
        driver.executeScript(
            "return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)",
            selector);
    return ((List<?>) found).stream().map(String::valueOf).toList();
  }

  void awaitText(String selector, String... parts) {
    WebTest.eventually(() -> assertThat(String.join("\n", texts(selector))).contains(parts));
  }

  /** Since the last call. They include what the content security policy has refused. */
  List<String> errors() {
    return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
        .filter(entry -> entry.getLevel().equals(Level.SEVERE))
        .map(LogEntry::getMessage)
        .toList();
  }

  @Override
  public void close() {
    driver.quit();
  }
}
