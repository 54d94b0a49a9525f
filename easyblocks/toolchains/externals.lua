-- What the modules of Cray's programming environment hold, in the terms of --external-modules-metadata, which comes
-- first. The software's version is the module's. Without a prefix, the module's variables are searched for one.
return {
  ["cray-fftw"] = { name = "FFTW", prefix = "FFTW_INC/.." },
  ["cray-hdf5"] = { name = "HDF5", prefix = "HDF5_DIR" },
  ["cray-hdf5-parallel"] = { name = "HDF5", prefix = "HDF5_DIR" },
  ["cray-libsci"] = { name = "LibSci" },
  ["cray-netcdf"] = { name = "netCDF, netCDF-Fortran", prefix = "NETCDF_DIR" },
  ["cray-netcdf-hdf5parallel"] = { name = "netCDF, netCDF-Fortran", prefix = "NETCDF_DIR" },
  ["cray-petsc"] = { name = "PETSc", prefix = "PETSC_DIR" },
  ["cray-python"] = { name = "Python" },
  ["cray-R"] = { name = "R" },
  ["cray-tpsl"] = { name = "TPSL", prefix = "CRAY_TPSL_PREFIX_DIR" },
  cudatoolkit = { name = "CUDA" },
}
