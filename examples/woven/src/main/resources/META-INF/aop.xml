<aspectj>
  <weaver>
    <include within="example..*"/>
  </weaver>
</aspectj>
