<?php
// Needs PHP 8.1 or later with sodium and PDO SQLite. Run it with `php -S 127.0.0.1:3000 receive.php`.
function answer(int $status): never
{
    http_response_code($status);
    exit;
}

ini_set('display_errors', '0'); // Otherwise PHP shows the caller a crash, and answers it with 200, which loses the event.
$db = new PDO('sqlite:' . getenv('INBOX_FILE'));
$db->exec('create table if not exists inbox (id text primary key, body text not null)');
$db->exec('create table if not exists keyset (id integer primary key, json text, fetched_at integer)');

$kid = $_SERVER['HTTP_X_WEBHOOK_KEY_ID'] ?? '';
$keysIn = fn (string $json): array => array_column(json_decode($json, true)['keys'], 'x', 'kid');
[$json, $fetchedAt] = $db->query('select json, fetched_at from keyset')->fetch() ?: ['{"keys":[]}', 0];
$keys = $keysIn($json);
if (time() - $fetchedAt > (isset($keys[$kid]) ? 300 : 5)) {
    // PHP sends no User-Agent unless it is given one, and some CDNs refuse such requests.
    $options = stream_context_create(['http' => ['timeout' => 5, 'user_agent' => 'webhook-receiver']]);
    $json = file_get_contents(getenv('WEBHOOK_KEYS_URL'), context: $options) ?: answer(503);
    $keys = $keysIn($json);
    $db->prepare('replace into keyset values (1, ?, ?)')->execute([$json, time()]);
}

$body = file_get_contents('php://input');
$signature = base64_decode($_SERVER['HTTP_X_WEBHOOK_SIGNATURE'] ?? '');
$key = base64_decode(strtr($keys[$kid] ?? answer(400), '-_', '+/'));
if (strlen($signature) !== 64 || !sodium_crypto_sign_verify_detached($signature, $body, $key)) {
    answer(400);
}

// Parse only the fields before `data`. PHP refuses some valid JSON, such as a name that was cut inside an emoji.
$event = json_decode(strstr($body, ',"data":', true) . '}', true);
if (($event['scope_id'] ?? null) !== strtolower(getenv('WEBHOOK_SCOPE_ID'))) {
    answer(400);
}
if ($event['type'] !== 'webhook.test') {
    $db->prepare('insert into inbox values (?, ?) on conflict do nothing')->execute([$event['id'], $body]);
}
answer(204);
