folder_library(project base blob capture loop profile proto run stats tuning wire PkgConfig::yaml-0.1)
