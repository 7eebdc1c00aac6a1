folder_library(workspace blob capture proto run tuning PkgConfig::libsodium)
