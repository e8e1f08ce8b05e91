package io.github.namedlock.slices;

import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.parallel.Isolated;
import org.springframework.boot.test.autoconfigure.jdbc.JdbcTest;
import org.springframework.boot.test.autoconfigure.orm.jpa.DataJpaTest;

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
