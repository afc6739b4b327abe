<PAMDataset>
  <PAMRasterBand band="1">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">86</MDI>
      <MDI key="STATISTICS_MAXIMUM">110</MDI>
      <MDI key="STATISTICS_MEAN">99.323184713376</MDI>
      <MDI key="STATISTICS_STDDEV">4.4251896268292</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">98.12</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
