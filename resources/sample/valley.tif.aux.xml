<PAMDataset>
  <PAMRasterBand band="1">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">303.171875</MDI>
      <MDI key="STATISTICS_MAXIMUM">352.84765625</MDI>
      <MDI key="STATISTICS_MEAN">325.28357071488</MDI>
      <MDI key="STATISTICS_STDDEV">13.90810492743</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
