package io.github.namedlock.slices;

import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.parallel.Isolated;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;
import org.springframework.boot.jdbc.test.autoconfigure.JdbcTest;

/** Boot's test slices, whose annotations are in this version's packages. */
@Isolated
class SliceTest {
  @Nested
  @JdbcTest
  class Jdbc extends SliceChecks {}

  @Nested
  @DataJpaTest
  class Jpa extends SliceChecks {}
}
