package io.github.namedlock.web;

import com.jayway.jsonpath.JsonPath;
import java.util.List;
import java.util.Map;

/** Asks a node what the page's script asks it. */
final class PageData {
  private PageData() {}

  static List<Object> read(WebNode node, String query, String path) {
    return JsonPath.read(node.get("/actuator/namedlocks?" + query).body(), path);
  }

  static List<Object> addresses(WebNode node, String query) {
    return read(node, query, "$..rows[*].address");
  }

  static List<Object> labels(WebNode node, String job) {
    return read(node, "page=1&filter=" + job, "$..runs[*].label");
  }

  static List<Object> ofLastRun(WebNode node, String job, String field) {
    Map<?, ?> run = (Map<?, ?>) read(node, "page=1&filter=" + job, "$..runs[-1]").get(0);
    String query = "job=" + job + "&due=" + run.get("due") + "&manual=" + run.get("manual");
    return read(node, query, "$.value.parts[*]." + field);
  }
}
