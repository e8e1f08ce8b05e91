package io.github.namedlock.web;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.web.WebNode.Stack;
import java.io.EOFException;
import java.net.http.HttpResponse;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.WebExceptionHandler;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurationSupport;
import reactor.core.publisher.Mono;

@Tag("any-server")
class HttpAnswersTest extends WebTest {

  @ResponseStatus(HttpStatus.GONE)
  static class SoldOutException extends RuntimeException {
    private static final long serialVersionUID = 1;

    SoldOutException(Throwable cause) {
      super(cause);
    }
  }

  @RestController
  static class Shop {
    private final NamedLocks locks;

    Shop(NamedLocks locks) {
      this.locks = locks;
    }

    @GetMapping("/plain/{item}")
    @MysqlNamedLock("secret-#{#item}")
    String plain(@PathVariable String item) {
      return "reserved";
    }

    @GetMapping("/mono/{item}")
    @MysqlNamedLock("secret-#{#item}")
    Mono<String> mono(@PathVariable String item) {
      return Mono.just("reserved");
    }

    @GetMapping("/joined")
    String joined() {
      return CompletableFuture.supplyAsync(() -> locks.call("secret-busy", () -> "")).join();
    }

    @GetMapping("/deadlock")
    String deadlock() {
      throw new NamedLockDeadlockException("secret");
    }

    @GetMapping("/other")
    String other() {
      throw new NamedLockException("secret", new EOFException("as from the database"));
    }

    @GetMapping("/cut")
    String cut() {
      throw new NamedLockUnavailableException("secret", new EOFException("as from the database"));
    }

    @GetMapping("/status")
    String status() {
      throw new ResponseStatusException(
          HttpStatus.LOCKED, "", new NamedLockBusyException("secret"));
    }

    @GetMapping("/annotated")
    String annotated() {
      throw new SoldOutException(new NamedLockBusyException("secret"));
    }
  }

  private WebNode shop(Stack stack, String setting, Class<?>... beans) {
    return closeLater(
        new WebNode(settings(stack.setting(), setting, "namedlock.timeout=0"), beans));
  }

  private static void assertProblem(HttpResponse<String> response, int status) {
    assertThat(response.statusCode()).as("%s", response.uri()).isEqualTo(status);
    assertThat(response.headers().firstValue("Content-Type")).contains("application/problem+json");
    assertThat(JsonPath.<Map<String, Object>>read(response.body(), "$"))
        .containsEntry("status", status)
        .containsOnlyKeys("type", "title", "status", "detail");
    assertThat(response.body() + response.headers().map()).doesNotContain("secret");
  }

  @ParameterizedTest
  @EnumSource
  void anUncaughtExceptionBecomesAProblemDetailThatNamesNoLock(Stack stack) throws Exception {
    Relay relay = relay();
    WebNode node = shop(stack, through(relay), Shop.class);
    holdOutside("secret-busy");

    assertThat(node.get("/plain/free").body()).isEqualTo("reserved");
    assertProblem(node.get("/plain/busy"), 409);
    assertProblem(node.get("/plain/busy", "Accept: text/html"), 409);
    assertProblem(node.get("/mono/busy"), 409);
    assertProblem(node.get("/joined"), 409);
    assertProblem(node.get("/deadlock"), 409);
    assertThat(node.get("/other").statusCode()).isEqualTo(500);
    assertThat(node.get("/status").statusCode()).isEqualTo(423);
    assertThat(node.get("/annotated").statusCode()).isEqualTo(410);

    breakOff(relay);
    assertProblem(node.get("/plain/free"), 503);
    assertProblem(node.get("/mono/free"), 503);
  }

  /** Replaces Boot's set-up of MVC, so that no {@code WebMvcConfigurer} is asked. */
  @Configuration
  static class OwnMvc extends WebMvcConfigurationSupport {}

  @Test
  void aBrokenDatabaseSocketIsNotTakenForAGoneClientWhereMvcIsSetUpByHand() {
    WebNode node = shop(Stack.SERVLET, "unrelated=true", Shop.class, OwnMvc.class);
    assertProblem(node.get("/cut"), 503);
  }

  /** Advice takes a busy lock, and a handler of the last resort takes the rest. */
  @RestControllerAdvice
  static class OwnHandlers {
    @ExceptionHandler
    ResponseEntity<String> busy(NamedLockBusyException e) {
      return ResponseEntity.status(429).body("wait");
    }

    @Bean
    HandlerExceptionResolver mvc() {
      return (request, response, handler, exception) -> {
        response.setStatus(508);
        return new ModelAndView();
      };
    }

    @Bean
    @Order(-1)
    WebExceptionHandler webFlux() {
      return (exchange, exception) -> {
        exchange.getResponse().setRawStatusCode(508);
        return exchange.getResponse().setComplete();
      };
    }
  }

  @ParameterizedTest
  @EnumSource
  void theApplicationsOwnHandlersWin(Stack stack) throws Exception {
    WebNode node = shop(stack, WebNode.EXPOSED, Shop.class, OwnHandlers.class);
    holdOutside("secret-busy");

    assertThat(node.get("/plain/busy").statusCode()).isEqualTo(429);
    assertThat(node.get("/mono/busy").statusCode()).isEqualTo(429);
    assertThat(node.get("/deadlock").statusCode()).isEqualTo(508);
  }
}
