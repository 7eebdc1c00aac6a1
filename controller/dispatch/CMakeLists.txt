folder_library(dispatch capture loop project report store web wire)
