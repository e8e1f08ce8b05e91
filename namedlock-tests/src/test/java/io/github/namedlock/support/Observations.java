package io.github.namedlock.support;

import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.util.function.Consumer;

/** Observation registries for tests. */
public final class Observations {
  private Observations() {}

  /** A registry that runs an action as each observation stops. */
  public static ObservationRegistry onStop(Consumer<Observation.Context> action) {
    ObservationRegistry observations = ObservationRegistry.create();
    observations
        .observationConfig()
        .observationHandler(
            new ObservationHandler<>() {
              @Override
              public boolean supportsContext(Observation.Context context) {
                return true;
              }

              @Override
              public void onStop(Observation.Context context) {
                action.accept(context);
              }
            });
    return observations;
  }
}
