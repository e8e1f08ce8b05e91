<?xml version="1.0" encoding="UTF-8"?>
<!-- Read by AspectJ's agent. It has no <include>, which would also limit the application's other aspects. -->
<aspectj>
  <aspects>
    <aspect name="io.github.namedlock.internal.method.LockAspect"/>
    <!-- Marks the methods that the agent has seen, so that start-up can tell which are woven. -->
    <concrete-aspect name="io.github.namedlock.internal.method.WeavingMarker">
      <declare-annotation
          method="@(io.github.namedlock.MysqlNamedLock || (@io.github.namedlock.MysqlNamedLock *) || (@(@io.github.namedlock.MysqlNamedLock *) *)) * *(..)"
          annotation="@io.github.namedlock.internal.method.SeenByAgent"/>
    </concrete-aspect>
  </aspects>
</aspectj>
