# Gitea 1.25: the request behind each capability of domain.yaml.
#
# A read's parameters go in the query and a write's in the body, under their own names unless
# `x-params` gives others. `query` and `body` spell out only the members that are computed.
# `{+name}` keeps its slashes, as in the branch "feature/gears".

# Pieces that several mappings share.
x-shared:
  - &nothing {type: const, value: null}

  # Gitea cuts `limit` down to 50 without a word. Asking for more would make a full page
  # look like a short last one. Its `Link` header is no help: some lists lack it, and it
  # names the host that the server calls itself, which need not be the one we asked.
  - &paged
    params:
      page: {counter: 1}
      limit: {fixed: 50}

  # Gitea's own default is "open", which would leave rows out of every relation.
  - &state_or_all
    type: if
    condition: {type: exists, var: state}
    then_expr: {type: var, name: state}
    else_expr: {type: const, value: all}

  # Found by the preflight, which runs only when a title is given.
  - &milestone_id
    type: if
    condition: {type: exists, var: milestone_id}
    then_expr: {type: var, name: milestone_id}
    else_expr: *nothing

  # Gitea ignores a null `due_date`, and has a flag for removing the date.
  - &unset_due_date
    type: if
    condition: {type: exists, var: due_date}
    then_expr:
      type: if
      condition: {type: equals, left: {type: var, name: due_date}, right: *nothing}
      then_expr: {type: const, value: true}
      else_expr: *nothing
    else_expr: *nothing

  # These rows are not at their entity's own path, but are in the repository of the call.
  - &in_this_repository {x-key-from-call: true}

# Users

user_get:
  x-route: GET /users/{login}

user_me:
  x-route: GET /user

user_search:
  x-route: GET /users/search
  response: {items: data}
  pagination: *paged

user_query_followers:
  x-route: GET /users/{login}/followers
  pagination: *paged

user_query_following:
  x-route: GET /users/{login}/following
  pagination: *paged

user_query_members:
  x-route: GET /orgs/{organization}/members
  pagination: *paged

user_query_collaborators:
  x-route: GET /repos/{owner}/{repo}/collaborators
  pagination: *paged

user_query_stargazers:
  x-route: GET /repos/{owner}/{repo}/stargazers
  pagination: *paged

user_follow:
  x-route: PUT /user/following/{login}

user_unfollow:
  x-route: DELETE /user/following/{login}

# Organizations

organization_get:
  x-route: GET /orgs/{name}

organization_query:
  x-route: GET /orgs
  pagination: *paged

organization_query_by_member:
  x-route: GET /users/{login}/orgs
  pagination: *paged

organization_create:
  x-route: POST /orgs
  x-params: {name: {name: username}}

organization_update:
  x-route: PATCH /orgs/{name}
  body:
    type: object
    fields:
      - - full_name
        - type: if
          condition: {type: exists, var: full_name}
          then_expr: {type: var, name: full_name}
          else_expr: {type: var, name: current_full_name}
      - - description
        - type: if
          condition: {type: exists, var: description}
          then_expr: {type: var, name: description}
          else_expr: {type: var, name: current_description}
      - - location
        - type: if
          condition: {type: exists, var: location}
          then_expr: {type: var, name: location}
          else_expr: {type: var, name: current_location}
      - - website
        - type: if
          condition: {type: exists, var: website}
          then_expr: {type: var, name: website}
          else_expr: {type: var, name: current_website}

organization_delete:
  x-route: DELETE /orgs/{name}

# Repositories

repository_get:
  x-route: GET /repos/{owner}/{repo}

# This route serves organizations too.
repository_query:
  x-route: GET /users/{owner}/repos
  # Gitea drops the repositories that the caller may not see after it has cut the page,
  # so a short page need not be the last. With a `stop_when` that never holds, only an
  # empty page ends the list.
  pagination:
    <<: *paged
    stop_when: {field: never_sent, eq: true}

repository_query_mine:
  x-route: GET /user/repos
  pagination: *paged

repository_query_starred:
  x-route: GET /users/{login}/starred
  pagination: *paged

repository_query_forks:
  x-route: GET /repos/{owner}/{repo}/forks
  pagination: *paged

repository_search:
  x-route: GET /repos/search
  x-params: {include_description: {name: includeDesc}}
  query:
    type: object
    fields:
      # Gitea ignores `order` without `sort`, and sorts by name.
      - - sort
        - type: if
          condition: {type: exists, var: sort}
          then_expr: {type: var, name: sort}
          else_expr:
            type: if
            condition: {type: exists, var: order}
            then_expr: {type: const, value: alpha}
            else_expr: *nothing
  response: {items: data}
  pagination: *paged

repository_create:
  x-route: POST /user/repos

repository_create_in_organization:
  x-route: POST /orgs/{owner}/repos

repository_update:
  x-route: PATCH /repos/{owner}/{repo}

repository_delete:
  x-route: DELETE /repos/{owner}/{repo}

repository_fork:
  x-route: POST /repos/{owner}/{repo}/forks

repository_star:
  x-route: PUT /user/starred/{owner}/{repo}

repository_unstar:
  x-route: DELETE /user/starred/{owner}/{repo}

repository_set_topics:
  x-route: PUT /repos/{owner}/{repo}/topics

repository_add_collaborator:
  x-route: PUT /repos/{owner}/{repo}/collaborators/{login}

repository_remove_collaborator:
  x-route: DELETE /repos/{owner}/{repo}/collaborators/{login}

repository_overview_get:
  transport: view
  view: repository_overview

# Branches, tags and commits

branch_get:
  x-route: GET /repos/{owner}/{repo}/branches/{+name}

# The reply is an array, but a bare null for an empty repository. Naming a place for the
# rows makes that null an empty list, and has no effect on an array.
branch_query:
  x-route: GET /repos/{owner}/{repo}/branches
  response: {items: branches}
  pagination: *paged

branch_create:
  x-route: POST /repos/{owner}/{repo}/branches
  x-params: {name: {name: new_branch_name}, target: {name: old_ref_name}}

branch_rename:
  x-route: PATCH /repos/{owner}/{repo}/branches/{+name}
  x-params: {new_name: {name: name}}

branch_delete:
  x-route: DELETE /repos/{owner}/{repo}/branches/{+name}

tag_get:
  x-route: GET /repos/{owner}/{repo}/tags/{+name}

tag_query:
  x-route: GET /repos/{owner}/{repo}/tags
  pagination: *paged

tag_create:
  x-route: POST /repos/{owner}/{repo}/tags
  x-params: {name: {name: tag_name}}

tag_delete:
  x-route: DELETE /repos/{owner}/{repo}/tags/{+name}

# Without the three flags, Gitea works out a diff and checks a signature for every commit.
commit_get:
  x-route: GET /repos/{owner}/{repo}/git/commits/{sha}?stat=false&files=false&verification=false

commit_query:
  x-route: GET /repos/{owner}/{repo}/commits?stat=false&files=false&verification=false
  x-params: {ref: {name: sha}}
  response: *in_this_repository
  pagination: *paged

commit_query_by_pull_request:
  x-route: GET /repos/{owner}/{repo}/pulls/{number}/commits?stat=false&files=false&verification=false
  response: *in_this_repository
  pagination: *paged

# Contents

# `contents` answers a directory with an array, whose first entry would pass for the file.
# `contents-ext` keeps the two cases under different keys.
content_get:
  x-route: GET /repos/{owner}/{repo}/contents-ext/{+path}?includes=file_content
  x-params: {ref: query}
  response: {single: true, items: file_contents}

content_query:
  x-route: GET /repos/{owner}/{repo}/contents-ext
  response: {items: dir_contents}

content_query_directory:
  x-route: GET /repos/{owner}/{repo}/contents-ext/{+directory}
  response: {items: dir_contents}
  # There is only one page. For a file, it has `file_contents` and no rows; naming that
  # member here makes it the end of an empty list, where it would be a reply in error.
  pagination:
    stop_when: {field: file_contents, eq: true}

content_create:
  x-route: POST /repos/{owner}/{repo}/contents/{+path}
  x-params: {ref: {name: branch}}
  response: {single: true, items: content, x-key-from-call: true}

content_update:
  x-route: PUT /repos/{owner}/{repo}/contents/{+path}
  x-params: {ref: {name: branch}}
  response: {single: true, items: content}

content_delete:
  x-route: DELETE /repos/{owner}/{repo}/contents/{+path}
  x-params: {ref: {name: branch}}

# Issues

issue_get:
  x-route: GET /repos/{owner}/{repo}/issues/{number}

# Without `type`, an issue list holds the pull requests too.
issue_query:
  x-route: GET /repos/{owner}/{repo}/issues?type=issues
  x-params: {assigned_to: {name: assigned_by}}
  query:
    type: object
    fields:
      - [state, *state_or_all]
      - [labels, {type: join, sep: ",", expr: {type: var, name: labels}}]
      - [milestones, {type: join, sep: ",", expr: {type: var, name: milestones}}]
  pagination: *paged

issue_query_by_milestone:
  x-route: GET /repos/{owner}/{repo}/issues?type=issues
  query:
    type: object
    fields:
      - [state, *state_or_all]
      # Gitea tries this as a title first. The zeros keep the id 2 from finding the title "2".
      - [milestones, {type: format, template: "00000000{id}", vars: {id: {type: var, name: milestone_id}}}]
  pagination: *paged

issue_query_by_owner:
  x-route: GET /repos/issues/search?type=issues
  query:
    type: object
    fields:
      - [state, *state_or_all]
  pagination: *paged

issue_search:
  x-route: GET /repos/issues/search?type=issues
  x-params: {assigned_to_me: {name: assigned}, created_by_me: {name: created}}
  query:
    type: object
    fields:
      - [state, *state_or_all]
  pagination: *paged

issue_create:
  x-route: POST /repos/{owner}/{repo}/issues
  x-params: {label_ids: {name: labels}, milestone: none}
  body:
    type: object
    fields:
      - [milestone, *milestone_id]

issue_update:
  x-route: PATCH /repos/{owner}/{repo}/issues/{number}
  x-params: {milestone: none}
  body:
    type: object
    fields:
      # Gitea ignores a null here too; 0 means no milestone.
      - - milestone
        - type: if
          condition: {type: exists, var: milestone}
          then_expr:
            type: if
            condition: {type: exists, var: milestone_id}
            then_expr: {type: var, name: milestone_id}
            else_expr: {type: const, value: 0}
          else_expr: *nothing
      - [unset_due_date, *unset_due_date]

issue_delete:
  x-route: DELETE /repos/{owner}/{repo}/issues/{number}

issue_add_comment:
  x-route: POST /repos/{owner}/{repo}/issues/{number}/comments
  response: *in_this_repository

issue_add_labels:
  x-route: POST /repos/{owner}/{repo}/issues/{number}/labels
  response: *in_this_repository

issue_set_labels:
  x-route: PUT /repos/{owner}/{repo}/issues/{number}/labels
  response: *in_this_repository

issue_remove_label:
  x-route: DELETE /repos/{owner}/{repo}/issues/{number}/labels/{label_id}

issue_remove_label_by_name:
  x-route: DELETE /repos/{owner}/{repo}/issues/{number}/labels/{label_id}
  x-params: {name: none}

issue_attach:
  x-route: POST /repos/{owner}/{repo}/issues/{number}/assets
  x-params: {file: {name: attachment}}
  x-media: multipart/form-data

issue_pin:
  x-route: POST /repos/{owner}/{repo}/issues/{number}/pin

issue_unpin:
  x-route: DELETE /repos/{owner}/{repo}/issues/{number}/pin

issue_lock:
  x-route: PUT /repos/{owner}/{repo}/issues/{number}/lock
  x-params: {reason: {name: lock_reason}}

issue_unlock:
  x-route: DELETE /repos/{owner}/{repo}/issues/{number}/lock

issue_attachment_get:
  x-route: GET /repos/{owner}/{repo}/issues/{number}/assets/{id}

# Not paged: Gitea sends them all, whatever `page` says.
issue_attachment_query:
  x-route: GET /repos/{owner}/{repo}/issues/{number}/assets

issue_attachment_delete:
  x-route: DELETE /repos/{owner}/{repo}/issues/{number}/assets/{id}

# Comments

comment_get:
  x-route: GET /repos/{owner}/{repo}/issues/comments/{id}

# Not paged: Gitea sends them all, whatever `page` says.
comment_query:
  x-route: GET /repos/{owner}/{repo}/issues/{number}/comments
  response: *in_this_repository

comment_query_by_repository:
  x-route: GET /repos/{owner}/{repo}/issues/comments
  pagination: *paged

comment_create:
  x-route: POST /repos/{owner}/{repo}/issues/{number}/comments
  response: *in_this_repository

comment_update:
  x-route: PATCH /repos/{owner}/{repo}/issues/comments/{id}

comment_delete:
  x-route: DELETE /repos/{owner}/{repo}/issues/comments/{id}

# Labels

label_get:
  x-route: GET /repos/{owner}/{repo}/labels/{id}

label_query:
  x-route: GET /repos/{owner}/{repo}/labels
  pagination: *paged

# Not paged: Gitea sends them all, whatever `page` says.
label_query_by_issue:
  x-route: GET /repos/{owner}/{repo}/issues/{number}/labels
  response: *in_this_repository

label_create:
  x-route: POST /repos/{owner}/{repo}/labels

label_update:
  x-route: PATCH /repos/{owner}/{repo}/labels/{id}
  body:
    type: object
    fields:
      - - is_archived
        - type: if
          condition: {type: exists, var: is_archived}
          then_expr: {type: var, name: is_archived}
          else_expr: {type: var, name: current_is_archived}

label_delete:
  x-route: DELETE /repos/{owner}/{repo}/labels/{id}

organization_label_get:
  x-route: GET /orgs/{owner}/labels/{id}

organization_label_query:
  x-route: GET /orgs/{owner}/labels
  pagination: *paged

organization_label_create:
  x-route: POST /orgs/{owner}/labels

# Milestones

milestone_get:
  x-route: GET /repos/{owner}/{repo}/milestones/{id}

milestone_query:
  x-route: GET /repos/{owner}/{repo}/milestones
  x-params: {q: {name: name}}
  query:
    type: object
    fields:
      - [state, *state_or_all]
  pagination: *paged

milestone_create:
  x-route: POST /repos/{owner}/{repo}/milestones
  x-params: {due_date: {name: due_on}}

milestone_update:
  x-route: PATCH /repos/{owner}/{repo}/milestones/{id}
  x-params: {due_date: {name: due_on}}

milestone_delete:
  x-route: DELETE /repos/{owner}/{repo}/milestones/{id}

# Pull requests

pull_request_get:
  x-route: GET /repos/{owner}/{repo}/pulls/{number}

pull_request_query:
  x-route: GET /repos/{owner}/{repo}/pulls
  x-params:
    base: {name: base_branch}
    milestone_id: {name: milestone}
    created_by: {name: poster}
  query:
    type: object
    fields:
      - [state, *state_or_all]
  pagination: *paged

pull_request_create:
  x-route: POST /repos/{owner}/{repo}/pulls
  x-params: {label_ids: {name: labels}, milestone: none}
  body:
    type: object
    fields:
      - [milestone, *milestone_id]

pull_request_update:
  x-route: PATCH /repos/{owner}/{repo}/pulls/{number}
  x-params: {label_ids: {name: labels}, milestone: none}
  body:
    type: object
    fields:
      - [milestone, *milestone_id]
      - [unset_due_date, *unset_due_date]

pull_request_merge:
  x-route: POST /repos/{owner}/{repo}/pulls/{number}/merge
  x-params:
    title: {name: MergeTitleField}
    message: {name: MergeMessageField}
    head_sha: {name: head_commit_id}
    delete_branch: {name: delete_branch_after_merge}
  body:
    type: object
    fields:
      - - Do
        - type: if
          condition: {type: exists, var: style}
          then_expr: {type: var, name: style}
          else_expr: {type: const, value: merge}

pull_request_add_comment:
  x-route: POST /repos/{owner}/{repo}/issues/{number}/comments
  response: *in_this_repository

changed_file_query:
  x-route: GET /repos/{owner}/{repo}/pulls/{number}/files
  pagination: *paged

review_get:
  x-route: GET /repos/{owner}/{repo}/pulls/{number}/reviews/{id}

review_query:
  x-route: GET /repos/{owner}/{repo}/pulls/{number}/reviews
  pagination: *paged

review_create:
  x-route: POST /repos/{owner}/{repo}/pulls/{number}/reviews
  x-params: {state: {name: event}}

review_delete:
  x-route: DELETE /repos/{owner}/{repo}/pulls/{number}/reviews/{id}

# Releases

release_get:
  x-route: GET /repos/{owner}/{repo}/releases/{id}

release_get_latest:
  x-route: GET /repos/{owner}/{repo}/releases/latest
  response: *in_this_repository

# Unlike the routes for tags, this one needs a slash in the name to be encoded.
release_get_by_tag:
  x-route: GET /repos/{owner}/{repo}/releases/tags/{tag_name}
  response: *in_this_repository

release_query:
  x-route: GET /repos/{owner}/{repo}/releases
  x-params: {prerelease: {name: pre-release}}
  pagination: *paged

release_create:
  x-route: POST /repos/{owner}/{repo}/releases
  x-params: {target: {name: target_commitish}}

release_update:
  x-route: PATCH /repos/{owner}/{repo}/releases/{id}

release_delete:
  x-route: DELETE /repos/{owner}/{repo}/releases/{id}

release_asset_get:
  x-route: GET /repos/{owner}/{repo}/releases/{release_id}/assets/{id}

# Not paged: Gitea sends them all, whatever `page` says.
release_asset_query:
  x-route: GET /repos/{owner}/{repo}/releases/{release_id}/assets

release_asset_create:
  x-route: POST /repos/{owner}/{repo}/releases/{release_id}/assets
  x-params: {file: {name: attachment}}
  x-media: multipart/form-data

release_asset_delete:
  x-route: DELETE /repos/{owner}/{repo}/releases/{release_id}/assets/{id}
