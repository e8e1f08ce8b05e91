package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.stereotype.Service;

@Service
public class PdfRenderer {
  @MysqlNamedLock(value = "pdf-render", permits = "4", timeout = "30s")
  public byte[] render(long invoice) {
    return new byte[0];
  }
}
