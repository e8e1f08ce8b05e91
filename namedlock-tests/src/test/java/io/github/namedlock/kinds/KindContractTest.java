package io.github.namedlock.kinds;

import io.github.namedlock.support.Kind;
import org.junit.jupiter.api.Nested;

/** Runs the {@link KindContract} for each kind. */
class KindContractTest {

  @Nested
  class Exclusive extends KindContract {
    Exclusive() {
      super(Kind.EXCLUSIVE);
    }
  }

  @Nested
  class Permit extends KindContract {
    Permit() {
      super(Kind.PERMIT);
    }
  }

  @Nested
  class Read extends KindContract {
    Read() {
      super(Kind.READ);
    }
  }

  @Nested
  class Write extends KindContract {
    Write() {
      super(Kind.WRITE);
    }
  }
}
