/* The server's side of blob transfers. Uploads are checked and synced on its own threads. */
#pragma once

#include "blob/store.h"
#include "wire/server.h"

typedef struct BlobService BlobService;

/* Free it before the server and the store. */
BlobService *blob_service_new(WireServer *server, BlobStore *store);
void blob_service_free(BlobService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlobService, blob_service_free)

/* Answers a BlobQuery, BlobRead or BlobChunk. Returns false for any other message. */
bool blob_service_handle(BlobService *service, const WireMessage *message);
